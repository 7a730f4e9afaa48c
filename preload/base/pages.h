/* preload/base/pages.h: the tracer's own memory, which never comes from the program's heap. */
#pragma once

#include "preload/base/sys.h"

/*
 * Zeroed memory, aligned to 64 bytes, that is never given back: its users pool it. Untouched pages
 * cost nothing. Returns NULL with errno set if there is none. Call in a critical section.
 */
void *hs_pages_take(size_t size);

/* Whether the program still has some of its address space (RLIMIT_AS) if we map this much. */
bool hs_pages_can_spare(size_t size);

/* Zeroes taken memory, and lets the kernel have the whole pages in it until they are used again. */
void hs_pages_clear(void *memory, size_t size);

/* Counts memory that the tracer has mapped in another way. */
void hs_pages_count(int64_t change_bytes);
uint64_t hs_pages_mapped_bytes(void);

/* Visits the mappings that hs_pages_take() draws from. */
void hs_pages_for_each(void (*visit)(struct hs_address_range range, void *context), void *context);

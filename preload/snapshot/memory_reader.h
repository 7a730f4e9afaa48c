/*
 * preload/snapshot/memory_reader.h: reads the program's memory without faulting, and without
 * bringing in a page that it has not touched. Call in a critical section.
 */
#pragma once

#include "preload/base/arch.h"
#include "preload/snapshot/searched_areas.h"

enum {
	HS_READER_MAX_PAGES = 8192
};

struct hs_memory_reader {
	int pagemap_fd;
	int memory_fd; /* It reads what has no access too. */
	bool has_swapped;
	bool is_filtered;     /* Whether the process has a seccomp filter. */
	bool has_missed;      /* Some memory that may be in use could not be read. */
	bool copies_directly; /* The kernel refuses process_vm_readv. */
	uint64_t entries[HS_READER_MAX_PAGES];
};

void hs_memory_reader_open(struct hs_memory_reader *reader);
void hs_memory_reader_close(struct hs_memory_reader *reader);

/* Sets `used[i]` for each of the pages to which the program may have written. */
void hs_memory_find_used(struct hs_memory_reader *reader, uint64_t start, size_t page_count,
                         const struct hs_searched_area *area, uint8_t *used);

/* Copies up to the first page that cannot be read, and returns how much that was. */
size_t hs_memory_copy(struct hs_memory_reader *reader, void *copy, struct hs_address_range range);
/* The same for an area that has no access. */
size_t hs_memory_copy_protected(struct hs_memory_reader *reader, void *copy,
                                struct hs_address_range range);

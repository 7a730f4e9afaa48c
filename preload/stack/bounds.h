/* preload/stack/bounds.h: which memory a walk may read, so that wrong unwind data cannot fault. */
#pragma once

#include <pthread.h>

#include "preload/base/arch.h"
#include "preload/base/sys.h"

/* What is known of the stack that a thread was born with. */
struct hs_own_stack {
	struct hs_address_range
		readable; /* Up to its top. It grows downwards as deeper frames are met. */
	const uint64_t *top;
	uint64_t given_bottom; /* 0 if the stack is glibc's or the kernel's. */
	bool has_met_bottom;
};

/* Call on the process's first thread, before any other exists. */
void hs_bounds_start(void);

/*
 * Remembers a stack that the program gives a new thread. No guard page need lie below it, so
 * probing cannot find its bottom. Any thread may call these at any time.
 */
void hs_bounds_note_given_stack(const pthread_attr_t *attributes);
/* The bottom of the latest such stack that holds the address, or 0. */
uint64_t hs_bounds_given_bottom(uint64_t address);

/* For the calling thread. */
struct hs_own_stack hs_own_stack_find(void);

struct hs_bounds {
	struct hs_address_range trusted;
	bool is_own_stack; /* Then nothing else is read. Otherwise each further page is probed. */
};

struct hs_bounds hs_bounds_search(struct hs_own_stack *own, uint64_t sp);
bool hs_bounds_widen(struct hs_bounds *bounds, uint64_t address);

/* For any stack at all: only the page of `sp` is taken for granted. */
static inline struct hs_bounds hs_bounds_of_page(uint64_t sp)
{
	return (struct hs_bounds){ { hs_align_down(sp, HS_MIN_PAGE_BYTES), HS_MIN_PAGE_BYTES },
		                   false };
}

/* For a walk that starts at `sp`, or has got there through a signal frame. */
HS_INLINE struct hs_bounds hs_bounds_at(struct hs_own_stack *own, uint64_t sp)
{
	if (hs_likely(hs_range_holds(own->readable, sp)))
		return (struct hs_bounds){ own->readable, true };
	return hs_bounds_search(own, sp);
}

/* Whether the word at `address` is aligned and may be read. */
HS_INLINE bool hs_bounds_allow(struct hs_bounds *bounds, uint64_t address)
{
	if (hs_unlikely(address % sizeof(uint64_t)))
		return false;
	return hs_likely(hs_range_holds(bounds->trusted, address)) ||
	       hs_bounds_widen(bounds, address);
}

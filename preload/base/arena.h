/*
 * preload/base/arena.h: what the loader and libc allocate on the tracer's behalf.
 *
 * It keeps the program's heap as it would be untraced, and serves before the real malloc is known.
 */
#pragma once

#include "preload/base/sys.h"

enum {
	HS_ARENA_BYTES = 512 * HS_KIB
};

extern HS_HIDDEN uint8_t hs_arena[HS_ARENA_BYTES];

HS_INLINE bool hs_arena_holds(const void *block)
{
	return (uintptr_t)block - (uintptr_t)hs_arena < HS_ARENA_BYTES;
}

/* Zeroed, and never reused; NULL when it is full. `alignment` is a power of two, or 0. */
void *hs_arena_allocate(size_t size, size_t alignment);

size_t hs_arena_size_of(const void *block);

/*
 * preload/process/stale_pointers.h: a new block still holds what its memory held before, and a
 * pointer among that would hide a leak. So where snapshots have been asked for, those are cleared.
 */
#pragma once

#include "preload/base/sys.h"

extern HS_HIDDEN bool hs_clears_stale_pointers;

/* Call from the constructor. */
void hs_stale_pointers_start(void);

void hs_clear_range(uint64_t start, uint64_t end);

/* From byte `first` on. `block` may be NULL. */
HS_INLINE void hs_clear_stale_pointers(void *block, size_t first, size_t size)
{
	if (hs_unlikely(hs_clears_stale_pointers) && block && first < size)
		hs_clear_range((uintptr_t)block + first, (uintptr_t)block + size);
}

/* How much of one of malloc's blocks a realloc must keep. SIZE_MAX if that is not known. */
size_t hs_usable_size(void *block);

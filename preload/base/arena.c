#include "preload/base/arena.h"

#include <stdatomic.h>

enum {
	LEAST_ALIGNMENT = 16
};

uint8_t hs_arena[HS_ARENA_BYTES];

static _Atomic size_t used_bytes;

void *hs_arena_allocate(size_t size, size_t alignment)
{
	alignment = HS_MAX(alignment, LEAST_ALIGNMENT);
	if (size < HS_ARENA_BYTES && alignment < HS_ARENA_BYTES) {
		size_t needed = sizeof(size_t) + alignment + size;
		size_t start = atomic_fetch_add(&used_bytes, needed);
		if (start + needed <= HS_ARENA_BYTES) {
			size_t *block = (size_t *)hs_align_up(
				(uintptr_t)hs_arena + start + sizeof(size_t), alignment);
			block[-1] = size;
			return block;
		}
	}
	return NULL;
}

size_t hs_arena_size_of(const void *block)
{
	return ((const size_t *)block)[-1];
}

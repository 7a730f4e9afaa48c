#include "preload/base/pages.h"

#include <string.h>

#include "preload/base/libc.h"
#include "preload/base/lock.h"

enum {
	ALIGNMENT = 64,
	SHARED_CHUNK_BYTES = 256 * HS_KIB
};

struct chunk {
	_Alignas(ALIGNMENT) struct chunk *older;
	size_t size;
	size_t used;
};

static struct chunk *_Atomic newest;
static struct chunk *shared; /* Small requests are cut from this one. */
static _Atomic uint64_t mapped_bytes;

bool hs_pages_can_spare(size_t size)
{
	rlim_t limit = hs_sys_get_limit(RLIMIT_AS).rlim_cur;
	if (limit == RLIM_INFINITY)
		return true;

	size += HS_MAX(HS_MIB, limit / 64);
	void *trial = hs_sys_mmap(NULL, size, PROT_NONE,
	                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (trial == MAP_FAILED)
		return false;
	hs_sys_munmap(trial, size);
	return true;
}

static struct chunk *map_chunk(size_t size)
{
	size = hs_align_up(sizeof(struct chunk) + size, HS_PAGE_BYTES);
	if (!hs_pages_can_spare(size))
		return NULL;
	struct chunk *chunk = hs_sys_mmap(NULL, size, PROT_READ | PROT_WRITE,
	                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (chunk == MAP_FAILED)
		return NULL;

	/*
	 * Huge pages would make sparse tables resident. It also keeps the kernel from merging the
	 * area with one of the program's.
	 */
	hs_syscall(SYS_madvise, chunk, size, MADV_NOHUGEPAGE);
	*chunk = (struct chunk){ .older = newest, .size = size, .used = sizeof(*chunk) };
	newest = chunk;
	mapped_bytes += size;
	return chunk;
}

void *hs_pages_take(size_t size)
{
	size = hs_align_up(size, ALIGNMENT);
	void *memory = NULL;

	hs_lock(HS_LOCK_PAGES);
	struct chunk *chunk = shared;
	if (size > SHARED_CHUNK_BYTES / 2)
		chunk = map_chunk(size);
	else if (!chunk || chunk->used + size > chunk->size)
		chunk = shared = map_chunk(SHARED_CHUNK_BYTES);
	if (chunk) {
		memory = (char *)chunk + chunk->used;
		chunk->used += size;
	}
	hs_unlock(HS_LOCK_PAGES);

	if (!memory)
		errno = ENOMEM;
	return memory;
}

void hs_pages_clear(void *memory, size_t size)
{
	char *start = memory;
	char *end = start + size;
	char *first_page = (char *)hs_align_up((uintptr_t)start, HS_PAGE_BYTES);
	char *last_page = (char *)hs_align_down((uintptr_t)end, HS_PAGE_BYTES);

	if (first_page < last_page &&
	    hs_syscall(SYS_madvise, first_page, last_page - first_page, MADV_DONTNEED) == 0) {
		memset(start, 0, (size_t)(first_page - start));
		start = last_page;
	}
	memset(start, 0, (size_t)(end - start));
}

void hs_pages_count(int64_t change_bytes)
{
	mapped_bytes += (uint64_t)change_bytes;
}

uint64_t hs_pages_mapped_bytes(void)
{
	return mapped_bytes;
}

void hs_pages_for_each(void (*visit)(struct hs_address_range range, void *context), void *context)
{
	for (const struct chunk *chunk = newest; chunk; chunk = chunk->older)
		visit((struct hs_address_range){ (uintptr_t)chunk, chunk->size }, context);
}

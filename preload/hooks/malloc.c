/* preload/hooks/malloc.c: the C library's allocation functions. */
#include "preload/hooks/hook.h"

/* C23's, which glibc passes to its own free without a call that we could see. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

HS_EXPORT void *malloc(size_t size)
{
	return HS_ALLOCATE(HS_FN_MALLOC, size, 0, hs_next.malloc(size));
}

HS_EXPORT void *calloc(size_t count, size_t item_size)
{
	size_t size = hs_product(count, item_size);
	return HS_ALLOCATE(HS_FN_CALLOC, size, 0, hs_next.calloc(count, item_size));
}

HS_EXPORT void *memalign(size_t alignment, size_t size)
{
	return HS_ALLOCATE(HS_FN_MEMALIGN, size, alignment, hs_next.memalign(alignment, size));
}

HS_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return HS_ALLOCATE(HS_FN_ALIGNED_ALLOC, size, alignment,
	                   hs_next.aligned_alloc(alignment, size));
}

HS_EXPORT void *valloc(size_t size)
{
	return HS_ALLOCATE(HS_FN_VALLOC, size, HS_PAGE_BYTES, hs_next.valloc(size));
}

HS_EXPORT void *pvalloc(size_t size)
{
	return HS_ALLOCATE(HS_FN_PVALLOC, size, HS_PAGE_BYTES, hs_next.pvalloc(size));
}

HS_EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
	if (hs_sampling_skips(size))
		return hs_next.posix_memalign(result, alignment, size);
	if (!hs_process_ready()) {
		*result = hs_arena_allocate(size, alignment);
		return *result ? 0 : ENOMEM;
	}
	int error = hs_next.posix_memalign(result, alignment, size);
	hs_record_allocation(error ? NULL : *result, size, HS_FN_POSIX_MEMALIGN, HS_FRAME);
	return error;
}

HS_HOOK_TAIL void traced_free(void *block)
{
	if (hs_before_free(block, HS_FN_FREE))
		hs_next.free(block);
	HS_KEEP_FRAME();
}

HS_EXPORT void free(void *block)
{
	if (hs_sampling_skips_free(block))
		hs_next.free(block);
	else
		traced_free(block);
}

/* Where another malloc comes before ours, its blocks must go to its own functions. */
HS_INLINE void free_by_any_name(void *block)
{
	void (*volatile first_free)(void *) = free;
	if (hs_process_ready() && hs_allocator.is_ahead)
		first_free(block);
	else if (hs_before_free(block, HS_FN_FREE))
		hs_next.free(block);
	HS_KEEP_FRAME();
}

HS_EXPORT void free_sized(void *block, size_t size)
{
	(void)size;
	free_by_any_name(block);
}

HS_EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	(void)alignment, (void)size;
	free_by_any_name(block);
}

HS_INLINE void *allocate_for_resize(enum hs_function function, size_t size)
{
	return HS_ALLOCATE(function, size, 0, hs_next.realloc(NULL, size));
}

HS_HOOK_TAIL void *traced_resize(void *block, size_t size, enum hs_function function)
{
	if (!block)
		return allocate_for_resize(function, size);
	if (hs_likely(!hs_arena_holds(block)))
		return HS_RESIZE(function, block, size, hs_next.realloc(block, size));

	/* The loader may come to grow, for the program, a table that it began for us. */
	void *fresh = allocate_for_resize(function, size);
	if (fresh)
		memcpy(fresh, block, HS_MIN(size, hs_arena_size_of(block)));
	return fresh;
}

HS_EXPORT void *realloc(void *block, size_t size)
{
	if ((!block || hs_sampling_skips_free(block)) && hs_sampling_skips(size))
		return hs_next.realloc(block, size);
	return traced_resize(block, size, HS_FN_REALLOC);
}

/* glibc's own would come back through realloc. */
HS_EXPORT void *reallocarray(void *block, size_t count, size_t item_size)
{
	static void *(*volatile first_realloc)(void *, size_t) = realloc;
	size_t size = hs_product(count, item_size);
	if (hs_process_ready() && hs_allocator.is_ahead)
		return first_realloc(block, size);
	return traced_resize(block, size, HS_FN_REALLOCARRAY);
}

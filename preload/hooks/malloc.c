/* preload/hooks/malloc.c: the C library's allocation functions. */
#include "preload/hooks/hook.h"

/* C23's, which glibc passes to its own free without a call that we could see. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

HS_HOOK_TAIL void *traced_malloc(size_t size)
{
	return HS_ALLOCATE_UNSKIPPED(HS_FN_MALLOC, size, hs_next.malloc(size));
}

HS_EXPORT void *malloc(size_t size)
{
	return hs_sampling_skips_call(size) ? hs_next.malloc(size) : traced_malloc(size);
}

HS_HOOK_TAIL void *traced_calloc(size_t count, size_t item_size, size_t size)
{
	return HS_ALLOCATE_UNSKIPPED(HS_FN_CALLOC, size, hs_next.calloc(count, item_size));
}

HS_EXPORT void *calloc(size_t count, size_t item_size)
{
	size_t size = hs_product(count, item_size);
	return hs_sampling_skips_call(size) ? hs_next.calloc(count, item_size)
	                                    : traced_calloc(count, item_size, size);
}

HS_EXPORT void *memalign(size_t alignment, size_t size)
{
	return HS_ALLOCATE(HS_FN_MEMALIGN, size, hs_next.memalign(alignment, size));
}

HS_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return HS_ALLOCATE(HS_FN_ALIGNED_ALLOC, size, hs_next.aligned_alloc(alignment, size));
}

HS_EXPORT void *valloc(size_t size)
{
	return HS_ALLOCATE(HS_FN_VALLOC, size, hs_next.valloc(size));
}

HS_EXPORT void *pvalloc(size_t size)
{
	return HS_ALLOCATE(HS_FN_PVALLOC, size, hs_next.pvalloc(size));
}

HS_EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
	if (hs_sampling_skips(size) || !hs_process_ready())
		return hs_next.posix_memalign(result, alignment, size);
	int error = hs_next.posix_memalign(result, alignment, size);
	hs_clear_stale_pointers(error ? NULL : *result, 0, size);
	hs_record_allocation(error ? NULL : *result, size, HS_FN_POSIX_MEMALIGN, HS_FRAME);
	return error;
}

HS_EXPORT void free(void *block)
{
	hs_free_by_next(block, HS_FN_FREE);
}

/* Where another malloc comes before ours, its blocks must go to its own functions. */
HS_INLINE void free_by_any_name(void *block)
{
	void (*volatile first_free)(void *) = free;
	hs_process_ready();
	if (hs_allocator.is_ahead) {
		first_free(block);
		return;
	}
	hs_before_free(block, HS_FN_FREE);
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

HS_HOOK_TAIL void *traced_resize_of_null(size_t size, enum hs_function function)
{
	return HS_ALLOCATE_UNSKIPPED(function, size, hs_next.realloc(NULL, size));
}

HS_HOOK_TAIL void *traced_resize(void *block, size_t size, enum hs_function function)
{
	if (hs_unlikely(!hs_process_ready()))
		return hs_next.realloc(block, size);
	const size_t kept = hs_unlikely(hs_clears_stale_pointers) ? hs_usable_size(block) : size;
	block = HS_RESIZE(function, block, size, hs_next.realloc(block, size));
	hs_clear_stale_pointers(block, kept, size);
	return block;
}

HS_INLINE void *resize(void *block, size_t size, enum hs_function function)
{
	if ((!block || hs_sampling_skips_free(block)) && hs_sampling_skips(size))
		return hs_next.realloc(block, size);
	return block ? traced_resize(block, size, function) : traced_resize_of_null(size, function);
}

HS_EXPORT void *realloc(void *block, size_t size)
{
	return resize(block, size, HS_FN_REALLOC);
}

/* Built on realloc here, since glibc's own would reach our realloc and hide the caller. */
HS_EXPORT void *reallocarray(void *block, size_t count, size_t item_size)
{
	static void *(*volatile first_realloc)(void *, size_t) = realloc;
	size_t size = hs_product(count, item_size);
	hs_process_ready();
	if (hs_allocator.is_ahead)
		return first_realloc(block, size);
	return resize(block, size, HS_FN_REALLOCARRAY);
}

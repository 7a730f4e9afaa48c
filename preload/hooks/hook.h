/* preload/hooks/hook.h: the shapes that the exported functions share. */
#pragma once

#include "preload/modules/loader.h"
#include "preload/process/heap_events.h"
#include "preload/process/sampled_set.h"
#include "preload/process/stale_pointers.h"

#define HS_EXPORT __attribute__((visibility("default")))

/*
 * The frame of the exported function, where a walk starts. Use it only in that function or in what
 * is always inlined there, and never as the argument of a last call, which would pop the frame.
 * It lasts to the end of the block that names it.
 */
#define HS_FRAME HS_FRAME_OF_FUNCTION

/* Keeps the call before it from being a tail call. */
#define HS_KEEP_FRAME() __asm__ volatile("" ::: "memory")

/*
 * For the rest of a hook whose first test must not pay for a frame. Reach it only by a tail call,
 * which gives it the hook's caller and the hook's place on the stack.
 */
#define HS_HOOK_TAIL __attribute__((noinline)) static

/* A product that overflows is a size that no allocator grants. */
HS_INLINE size_t hs_product(size_t count, size_t size)
{
	size_t product;
	return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

/*
 * The loader's calls tell of loads and unloads, so they are looked at even where their block is
 * not.
 */
HS_INLINE bool hs_is_loaders_call(void)
{
	return hs_range_holds(hs_loader_range, (uintptr_t)__builtin_return_address(0));
}

HS_INLINE bool hs_sampling_skips_call(size_t size)
{
	return hs_sampling_may_skip(size) && hs_likely(!hs_is_loaders_call()) &&
	       hs_sampling_skips(size);
}

/* The body of a hook that allocates: evaluates `real_call` once, and gives its result. */
#define HS_ALLOCATE(function, size, real_call)    \
	(hs_sampling_skips_call(size) ? real_call \
	                              : HS_ALLOCATE_UNSKIPPED(function, size, real_call))

#define HS_ALLOCATE_UNSKIPPED(function, size, real_call)                         \
	({                                                                       \
		if (hs_unlikely(!hs_process_ready()))                            \
			return real_call;                                        \
		void *block_ = real_call;                                        \
		if (function != HS_FN_CALLOC)                                    \
			hs_clear_stale_pointers(block_, 0, size);                \
		block_ = hs_record_allocation(block_, size, function, HS_FRAME); \
		HS_KEEP_FRAME();                                                 \
		block_;                                                          \
	})

HS_INLINE bool hs_sampling_skips_free(const void *block)
{
	return hs_sampled_set_rules_out((uintptr_t)block) && hs_likely(!hs_is_loaders_call());
}

/* Records a free. Afterwards the real functions are known, unless the block is NULL. */
HS_INLINE void hs_before_free(void *block, enum hs_function function)
{
	if (hs_likely(block) && !hs_sampling_skips_free(block))
		hs_record_free(block, function, HS_FRAME);
}

/* The rest of a hook whose block goes to the next free. Reach it only by a tail call. */
void hs_traced_free(void *block, enum hs_function function);

HS_INLINE void hs_free_by_next(void *block, enum hs_function function)
{
	if (hs_sampling_skips_free(block))
		hs_next.free(block);
	else
		hs_traced_free(block, function);
}

/* The body of a hook that resizes a block that is not NULL. */
#define HS_RESIZE(function, block, size, real_call)                                \
	({                                                                         \
		if (hs_sampling_skips_free(block) && hs_sampling_skips(size))      \
			return real_call;                                          \
		struct hs_pending_resize resize_;                                  \
		hs_record_resize_begin(&resize_, block, size, function, HS_FRAME); \
		void *block_ = real_call;                                          \
		hs_record_resize_end(&resize_, block_, size);                      \
		block_;                                                            \
	})

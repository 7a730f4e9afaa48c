/*
 * preload/stack/cache.h: a thread's recent stacks. Most stacks were seen a moment ago.
 *
 * Many stacks share a return address and a stack pointer, so that key leads to only the first of
 * them. Where a word differs, the value found in its place extends the key, and leads to the next.
 */
#pragma once

#include "preload/stack/walk.h"

enum {
	HS_CACHE_INDEX_BITS = 12,
	HS_CACHE_MAX_PROBES = 12
};

struct hs_stack_cache {
	uint8_t *memory;
	/* The lane's previous stack, in the trace format's sense, and the hook's frame then. */
	const struct hs_cached_stack *previous;
	const struct hs_hook_frame *previous_frame;
	/* Set from a walk until hs_stack_cache_write(). */
	const struct hs_cached_stack *unwritten;
	const struct hs_hook_frame *unwritten_frame;
	struct hs_walk_result unwritten_change;

	size_t used_bytes;
	unsigned slot_count;
	unsigned max_depth;
	bool has_other_stacks; /* Whether a walk has ever left the thread's own stack. */
	struct hs_own_stack own_stack;
	/* A stack's place in units of 16 bytes, above 16 bits of its key. 0 is none. */
	uint32_t index[1 << HS_CACHE_INDEX_BITS];
};

/* How much memory a cache needs for its stacks. Only what it uses becomes resident. */
size_t hs_stack_cache_bytes(unsigned max_depth);

/* For a lane that has just been opened. `cache` is zeroed but for `max_depth`, or was in use. */
void hs_stack_cache_open(struct hs_stack_cache *cache, void *memory);

/* Forgets every stack: after a change of modules, or for another thread. */
void hs_stack_cache_clear(struct hs_stack_cache *cache);

HS_INLINE uint64_t hs_cache_key_extend(uint64_t key, uint64_t word)
{
	return (key ^ key >> 29 ^ word) * 0x9e3779b97f4a7c15;
}

HS_INLINE uint16_t hs_cache_key_tag(uint64_t key)
{
	return (uint16_t)(key >> 32) | 1;
}

/*
 * Where the key's entry is, or the empty place for it. Two busy stacks must not evict each other.
 */
HS_INLINE size_t hs_cache_key_place(const struct hs_stack_cache *cache, uint64_t key)
{
	size_t place = key >> (64 - HS_CACHE_INDEX_BITS);
	while (hs_unlikely((uint16_t)cache->index[place] != hs_cache_key_tag(key)) &&
	       cache->index[place])
		place = (place + 1) % HS_COUNT_OF(cache->index);
	return place;
}

/* Several hooks stand for one function, and their frames may differ in size. */
HS_INLINE bool hs_cached_stack_is_of_hook(const struct hs_cached_stack *stack,
                                          const struct hs_hook_frame *frame,
                                          enum hs_function function)
{
	return hs_likely(stack->function == function) &&
	       hs_stack_word_has_sp(stack->words, (uintptr_t)&frame->return_address,
	                            hs_hook_frame_caller_sp(frame));
}

/*
 * The entry for the stack above `frame`; or NULL, with the key to add it under. One that leaves the
 * thread's own stack is kept under another key, and found only with `bounds`.
 */
HS_INLINE const struct hs_cached_stack *hs_stack_cache_find(const struct hs_stack_cache *cache,
                                                            const struct hs_hook_frame *frame,
                                                            enum hs_function function,
                                                            struct hs_bounds *bounds, uint64_t *key)
{
	*key = hs_cache_key_extend(0, (bounds ? (uint64_t)1 << 63 : 0) ^ frame->return_address ^
	                                      ((uintptr_t)frame << 16 | function) << 8);

	for (int probes = 1;; probes++) {
		uint32_t entry = cache->index[hs_cache_key_place(cache, *key)];
		if (hs_unlikely(!entry))
			return NULL;

		const struct hs_cached_stack *stack =
			(const void *)(cache->memory + (entry >> 16) * 16UL);
		const struct hs_stack_word *end = stack->words + stack->word_count;
		const struct hs_stack_word *failed =
			bounds ? hs_stack_words_verify_within(stack->words, frame, bounds)
			       : hs_stack_words_verify(stack->words, frame);
		if (hs_likely(failed == end))
			return hs_cached_stack_is_of_hook(stack, frame, function) ? stack : NULL;
		if (probes == HS_CACHE_MAX_PROBES || (bounds && !failed))
			return NULL;
		*key = hs_cache_key_extend(*key, hs_stack_word_read(failed, frame));
	}
}

/*
 * For a stack that a search without bounds has not found. If it is new, this walks it and makes
 * room in the lane to write it, which the lane's next event must do. With `key` 0, it is always
 * new.
 */
const struct hs_cached_stack *hs_stack_cache_add(struct hs_stack_cache *cache,
                                                 struct hs_lane_writer *lane,
                                                 const struct hs_hook_frame *frame,
                                                 enum hs_function function, uint64_t key);

/* Leaves a new stack for the lane's next event to write, and makes room for that. */
HS_INLINE void hs_stack_cache_define(struct hs_stack_cache *cache, struct hs_lane_writer *lane,
                                     const struct hs_cached_stack *stack,
                                     const struct hs_hook_frame *frame,
                                     struct hs_walk_result change)
{
	cache->unwritten = stack;
	cache->unwritten_frame = frame;
	cache->unwritten_change = change;
	hs_lane_reserve(lane, (size_t)change.new_words * HS_VARINT_MAX_BYTES);
}

/* Writes the STACK record for `cache->unwritten`. */
struct hs_writer hs_stack_cache_write(struct hs_stack_cache *cache, struct hs_writer out);

/* Call for each ALLOCATE and REALLOCATE record. */
HS_INLINE void hs_stack_cache_used(struct hs_stack_cache *cache,
                                   const struct hs_cached_stack *stack,
                                   const struct hs_hook_frame *frame)
{
	cache->previous = stack;
	cache->previous_frame = frame;
}

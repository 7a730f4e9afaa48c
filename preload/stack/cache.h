/*
 * preload/stack/cache.h: a thread's recent stacks. Most stacks were seen a moment ago.
 *
 * Nine times in ten, a stack is the one that followed the previous stack when that was last
 * followed by this call site. The likeliest is fetched while the program runs, and no index is
 * needed.
 *
 * Many stacks share a return address and a stack pointer, so that key leads to only the first of
 * them. Where a word differs, the value found in its place extends the key, and leads to the next.
 */
#pragma once

#include "preload/stack/walk.h"

enum {
	HS_CACHE_MAX_PROBES = 12
};

struct hs_stack_cache {
	/* A stack's place in units of 16 bytes, above 16 bits of its key. 0 is none. */
	uint32_t *index;
	size_t index_mask;
	uint8_t *memory;
	struct hs_cached_stack *previous; /* The lane's, in the trace format's sense. */
	struct hs_own_stack own_stack;

	/* Set from a walk until hs_stack_cache_write(). */
	const struct hs_cached_stack *unwritten;
	struct hs_walk_result unwritten_change;

	size_t used_bytes;
	unsigned slot_count;
	unsigned full_rounds;
	unsigned max_depth;
	bool has_other_stacks;   /* Whether a walk has ever left the thread's own stack. */
	bool keeps_stacks_whole; /* For an owner that cannot follow links. */
};

/* How much memory a cache needs for its stacks. Only what it uses becomes resident. */
size_t hs_stack_cache_bytes(unsigned max_depth);

/*
 * For a lane that has just been opened. `cache` and its memory are zeroed but for `max_depth`, or
 * were in use.
 */
void hs_stack_cache_open(struct hs_stack_cache *cache, void *memory);

/* Forgets every stack: after a change of modules, or for another thread. */
void hs_stack_cache_clear(struct hs_stack_cache *cache);

HS_INLINE uint64_t hs_cache_key_extend(uint64_t key, uint64_t word)
{
	return (key ^ key >> 29 ^ word) * 0x9e3779b97f4a7c15;
}

HS_INLINE uint16_t hs_cache_key_tag(uint64_t key)
{
	return (uint16_t)(key >> 32);
}

/* The key's entry, or the empty place for it. Two busy stacks must not evict each other. */
HS_INLINE uint32_t *hs_cache_key_place(const struct hs_stack_cache *cache, uint64_t key)
{
	for (size_t at = key >> 48;; at++) {
		uint32_t *place = &cache->index[at & cache->index_mask];
		if (hs_likely((uint16_t)*place == hs_cache_key_tag(key)) || !*place)
			return place;
	}
}

HS_INLINE const struct hs_cached_stack *hs_stack_cache_at(const struct hs_stack_cache *cache,
                                                          size_t place)
{
	return (const void *)(cache->memory + place * _Alignof(struct hs_cached_stack));
}

/* Several hooks stand for one function, and their frames may differ in size. */
HS_INLINE bool hs_cached_stack_is_of_hook(const struct hs_cached_stack *stack,
                                          const uint64_t *origin, const struct hs_hook_frame *frame,
                                          enum hs_function function)
{
	return hs_likely(origin + stack->words->offset == &frame->return_address) &&
	       hs_likely(stack->function == function) &&
	       hs_stack_word_has_sp(stack->words, (uintptr_t)&frame->return_address,
	                            hs_hook_frame_caller_sp(frame));
}

HS_INLINE uint16_t *hs_stack_cache_successor(const struct hs_stack_cache *cache,
                                             const struct hs_hook_frame *frame)
{
	uint32_t hash = (uint32_t)(frame->return_address + (uintptr_t)frame) * 0x9e3779b1U;
	return &cache->previous->successors[hash >> (32 - HS_SUCCESSOR_BITS)];
}

/* The previous stack's successor, if that is the stack above `frame`. */
HS_INLINE const struct hs_cached_stack *hs_stack_cache_predict(const struct hs_stack_cache *cache,
                                                               const struct hs_hook_frame *frame,
                                                               enum hs_function function)
{
	uint16_t place = cache->previous->latest_successor =
		*hs_stack_cache_successor(cache, frame);
	const struct hs_cached_stack *stack = hs_stack_cache_at(cache, place);
	const uint64_t *origin = cache->own_stack.top;
	return hs_cached_stack_is_of_hook(stack, origin, frame, function) &&
	                       hs_likely(hs_stack_words_verify(stack->words, origin)->kind ==
	                                 HS_WORD_END)
	               ? stack
	               : NULL;
}

HS_INLINE void hs_stack_cache_set_successor(const struct hs_stack_cache *cache,
                                            const struct hs_hook_frame *frame, size_t place)
{
	cache->previous->latest_successor = *hs_stack_cache_successor(cache, frame) =
		(uint16_t)place;
}

/*
 * The entry for the stack above `frame`; or NULL, with the key to add it under. One that leaves the
 * thread's own stack is kept under another key, and found only with `bounds`.
 */
HS_INLINE const struct hs_cached_stack *
hs_stack_cache_search(const struct hs_stack_cache *cache, const struct hs_hook_frame *frame,
                      enum hs_function function, struct hs_bounds *bounds, uint64_t *key)
{
	const uint64_t *origin = hs_stack_origin(!bounds, &cache->own_stack, frame);
	*key = hs_cache_key_extend(0, frame->return_address + ((uintptr_t)frame << 24) +
	                                      (bounds ? (uint64_t)1 << 40 : 0));

	for (int probes = HS_CACHE_MAX_PROBES;;) {
		uint32_t entry = *hs_cache_key_place(cache, *key);
		if (hs_unlikely(!entry))
			return NULL;

		const struct hs_cached_stack *stack = hs_stack_cache_at(cache, entry >> 16);
		uint64_t found = 0;
		if (hs_cached_stack_is_of_hook(stack, origin, frame, function)) {
			const struct hs_stack_word *failed =
				bounds ? hs_stack_words_verify_within(stack->words, origin, bounds)
				       : hs_stack_words_verify(stack->words, origin);
			if (bounds && !failed)
				return NULL;
			if (hs_likely(failed->kind == HS_WORD_END)) {
				if (!bounds)
					hs_stack_cache_set_successor(cache, frame, entry >> 16);
				return stack;
			}
			found = origin[failed->offset];
		}
		if (--probes == 0)
			return NULL;
		*key = hs_cache_key_extend(*key, found);
	}
}

HS_INLINE const struct hs_cached_stack *hs_stack_cache_find(const struct hs_stack_cache *cache,
                                                            const struct hs_hook_frame *frame,
                                                            enum hs_function function,
                                                            uint64_t *key)
{
	const struct hs_cached_stack *stack = hs_stack_cache_predict(cache, frame, function);
	return stack ? stack : hs_stack_cache_search(cache, frame, function, NULL, key);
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
                                     struct hs_walk_result change)
{
	cache->unwritten = stack;
	cache->unwritten_change = change;
	hs_lane_reserve(lane, (size_t)change.new_words * HS_VARINT_MAX_BYTES);
}

/* Writes the STACK record for `cache->unwritten`. */
struct hs_writer hs_stack_cache_write(struct hs_stack_cache *cache, struct hs_writer out);

/* Call for each ALLOCATE and REALLOCATE record. */
HS_INLINE void hs_stack_cache_used(struct hs_stack_cache *cache,
                                   const struct hs_cached_stack *stack)
{
	cache->previous = (struct hs_cached_stack *)stack;
	const char *next = (const char *)hs_stack_cache_at(cache, stack->latest_successor);
	__builtin_prefetch(next);
	__builtin_prefetch(next + 64);
	__builtin_prefetch(next + 128);
}

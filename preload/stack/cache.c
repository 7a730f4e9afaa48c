#include "preload/stack/cache.h"

/*
 * When the stacks have filled their share of the memory, or half the index, the cache starts again.
 * Both begin small, and grow only after some such rounds: a short process meets most of its stacks
 * once, and would pay more for fresh pages than it saves in walks.
 */
enum {
	BYTES_PER_INDEX_ENTRY = 60,
	FIRST_INDEX_ENTRIES = 1 << 10,
	MAX_INDEX_ENTRIES = 1 << 14,
	STACKS_BYTES = MAX_INDEX_ENTRIES * BYTES_PER_INDEX_ENTRY,
	GROWTH = 4,
	ROUNDS_BEFORE_GROWTH = 16,
	/* Stacks that take less all stay near the processor, and a link would only cost. */
	UNLINKED_BYTES = 16 * HS_KIB,
};

_Static_assert(STACKS_BYTES / 16 < UINT16_MAX, "a place or a link has 16 bits");
_Static_assert(MAX_INDEX_ENTRIES / 2 <= HS_MAX_STACK_SLOTS, "each stack has a slot");

size_t hs_stack_cache_bytes(unsigned max_depth)
{
	return MAX_INDEX_ENTRIES * sizeof(uint32_t) + STACKS_BYTES +
	       hs_cached_stack_bytes((size_t)max_depth * HS_MAX_WORDS_PER_FRAME);
}

/*
 * The first entry stands in for the previous stack, of which only the depth is still needed, and
 * for the successor of a stack that has none. Its word is of no hook.
 */
static void start_again(struct hs_stack_cache *cache, uint16_t previous_depth)
{
	struct hs_cached_stack *first = (struct hs_cached_stack *)cache->memory;
	*first = (struct hs_cached_stack){ .depth = previous_depth };

	if (cache->slot_count)
		memset(cache->index, 0, (cache->index_mask + 1) * sizeof(*cache->index));
	cache->previous = first;
	cache->unwritten = NULL;
	cache->used_bytes = hs_cached_stack_bytes(0);
	cache->slot_count = 0;
}

void hs_stack_cache_open(struct hs_stack_cache *cache, void *memory)
{
	cache->index = memory;
	cache->memory = (uint8_t *)(cache->index + MAX_INDEX_ENTRIES);
	start_again(cache, 0);
	cache->index_mask = FIRST_INDEX_ENTRIES - 1;
	cache->full_rounds = 0;
}

void hs_stack_cache_clear(struct hs_stack_cache *cache)
{
	start_again(cache, cache->previous->depth);
}

static bool is_full(const struct hs_stack_cache *cache)
{
	return cache->used_bytes >= cache->index_mask * BYTES_PER_INDEX_ENTRY ||
	       cache->slot_count > cache->index_mask / 2;
}

HS_COLD static void make_room(struct hs_stack_cache *cache)
{
	hs_stack_cache_clear(cache);
	if (++cache->full_rounds >= ROUNDS_BEFORE_GROWTH)
		cache->index_mask = HS_MIN((cache->index_mask + 1) * GROWTH, MAX_INDEX_ENTRIES) - 1;
}

const struct hs_cached_stack *hs_stack_cache_add(struct hs_stack_cache *cache,
                                                 struct hs_lane_writer *lane,
                                                 const struct hs_hook_frame *frame,
                                                 enum hs_function function, uint64_t key)
{
	uint64_t other_key = 0;
	if (hs_unlikely(cache->has_other_stacks && key)) {
		struct hs_bounds bounds = hs_bounds_of_page((uintptr_t)frame);
		const struct hs_cached_stack *found =
			hs_stack_cache_search(cache, frame, function, &bounds, &other_key);
		if (found)
			return found;
	}

	if (hs_unlikely(is_full(cache)))
		make_room(cache);

	const struct hs_walk_request request = {
		.lane = lane,
		.own_stack = &cache->own_stack,
		.frame = frame,
		.max_depth = cache->max_depth,
		.previous = cache->previous,
		.may_link = (cache->used_bytes >= UNLINKED_BYTES || cache->full_rounds) &&
		            !cache->keeps_stacks_whole,
	};
	struct hs_cached_stack *stack =
		(struct hs_cached_stack *)(cache->memory + cache->used_bytes);
	const struct hs_walk_result change = hs_walk_stack(&request, stack);
	stack->function = (uint8_t)function;
	stack->slot = (uint16_t)cache->slot_count++;

	if (hs_unlikely(stack->has_offsets && !stack->is_on_own_stack)) {
		cache->has_other_stacks = true;
		key = other_key;
	}
	size_t place = cache->used_bytes / _Alignof(struct hs_cached_stack);
	if (key && stack->has_offsets)
		*hs_cache_key_place(cache, key) = (uint32_t)(place << 16 | hs_cache_key_tag(key));
	if (key && stack->is_on_own_stack)
		hs_stack_cache_set_successor(cache, frame, place);
	cache->used_bytes += hs_cached_stack_bytes(stack->word_count);

	hs_stack_cache_define(cache, lane, stack, change);
	return stack;
}

struct hs_writer hs_stack_cache_write(struct hs_stack_cache *cache, struct hs_writer out)
{
	const struct hs_cached_stack *stack = cache->unwritten;
	unsigned dropped_frames = cache->unwritten_change.dropped_frames;
	unsigned kept_frames = cache->previous->depth - dropped_frames;

	hs_put_head(&out, HS_RECORD_STACK, stack->slot);
	hs_put_stack(&out, &(struct hs_stack_change){ stack->function, stack->end, dropped_frames,
	                                              stack->depth - kept_frames });

	const struct hs_stack_word *word = stack->words + cache->unwritten_change.new_words;
	uint64_t outer = kept_frames ? hs_stack_word_frame(word) : 0;
	while (word-- > stack->words) {
		if (!hs_stack_word_is_frame(word))
			continue;
		hs_put_frame(&out, hs_stack_word_frame(word), outer);
		outer = hs_stack_word_frame(word);
	}

	hs_stack_cache_used(cache, stack);
	cache->unwritten = NULL;
	return out;
}

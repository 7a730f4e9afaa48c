#include "decoder/analysis/address.h"

/* A block of no bytes has an address all the same, which a program can free twice. */
static bool covers(uint64_t start, uint64_t size, uint64_t address)
{
	return address - start < HS_MAX(size, 1);
}

static uint64_t distance_from(uint64_t start, uint64_t size, uint64_t address)
{
	return address < start ? start - address : address - start - size;
}

uint64_t hs_distance_from_block(const struct hs_block_history *block, uint64_t address)
{
	return distance_from(block->address, block->size, address);
}

static struct hs_block_history of_block(enum hs_block_source source,
                                        const struct hs_live_block *block)
{
	return (struct hs_block_history){ source, block->address, block->size, block->inherited,
		                          .allocated = { block->time_us, block->thread,
		                                         block->stack, block->function } };
}

static struct hs_block_history of_mapping(const struct hs_mapping *mapping)
{
	return (struct hs_block_history){
		HS_SOURCE_MAPPING, mapping->address, mapping->size, mapping->inherited,
		.allocated = { mapping->time_us, mapping->thread, mapping->stack,
		               mapping->flags & HS_MAP_MOVED ? HS_FN_MREMAP : HS_FN_MMAP }
	};
}

static struct hs_block_call call_now(const struct hs_replay *replay, uint32_t stack,
                                     enum hs_function function)
{
	return (struct hs_block_call){ replay->now.time_us, replay->thread, stack, function };
}

/* Where no stack was recorded, the caller makes one that is cut. */
static uint32_t stack_of_call(struct hs_replay *replay, uint32_t stack, uint32_t caller)
{
	return !hs_stack_is_root(stack) || caller == HS_NO_LOCATION
	               ? stack
	               : hs_stack_child(replay->stacks, HS_STACK_CUT_AT_DEPTH, caller);
}

static struct hs_block_history of_free(struct hs_replay *replay, enum hs_block_source source,
                                       const struct hs_free *freed)
{
	struct hs_block_history history = of_block(source, freed->block);
	history.is_freed = true;
	history.is_free_unseen = freed->implicit;
	history.freed = call_now(replay, stack_of_call(replay, freed->stack, freed->caller),
	                         freed->function);
	return history;
}

static int compare_newest_first(const void *left, const void *right)
{
	return hs_compare_u64(((const struct hs_block_history *)right)->order,
	                      ((const struct hs_block_history *)left)->order);
}

/* Without `folds`, the list is a ring. */
static size_t place_for(struct hs_address_search *search, struct hs_block_history *history)
{
	if (!search->folds)
		return search->count % search->most;
	if (!history->is_freed)
		return search->blocks.count;

	bool added;
	uint64_t *index = hs_hash_map_put(
		&search->index_by_stacks,
		hs_pair_key(history->allocated.stack, history->freed.stack), &added);
	/* A block that was freed twice is too telling to be folded away. */
	if (added || search->blocks.items[*index].is_freed_again)
		*index = search->blocks.count;
	else
		history->alike = search->blocks.items[*index].alike + 1;
	return *index;
}

static void add(struct hs_address_search *search, struct hs_block_history history)
{
	size_t index = place_for(search, &history);
	history.order = search->count++;
	*hs_vector_at_grown(&search->blocks, index) = history;
	if (history.source == HS_SOURCE_HEAP || search->last_freed == index + 1)
		search->last_freed = history.source == HS_SOURCE_HEAP ? index + 1 : 0;
}

/* `nearest` has an entry for each side, whose address is 0 while there is no block. */
static struct hs_block_history *place_among_nearest(struct hs_block_history nearest[2],
                                                    const struct hs_live_block *block,
                                                    uint64_t address)
{
	uint64_t distance = distance_from(block->address, block->size, address);
	struct hs_block_history *rival = &nearest[block->address > address];
	uint64_t limit =
		rival->address ? hs_distance_from_block(rival, address) : HS_NEIGHBOUR_REACH_BYTES;
	return distance <= limit ? rival : NULL;
}

static void note_free(struct hs_address_search *search, struct hs_replay *replay,
                      const struct hs_free *freed, const struct hs_live_block *successor)
{
	const struct hs_live_block *block = freed->block;
	bool is_hit = covers(block->address, block->size, search->address);
	struct hs_block_history *neighbour =
		is_hit ? NULL : place_among_nearest(search->nearest_freed, block, search->address);
	if (hs_likely(!is_hit && !neighbour))
		return;

	struct hs_block_history history = of_free(replay, HS_SOURCE_HEAP, freed);
	history.moved_to = successor ? successor->address : 0;
	if (is_hit)
		add(search, history);
	else
		*neighbour = history;
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	note_free(context, replay, freed, NULL);
}

static void on_reallocate(void *context, struct hs_replay *replay, const struct hs_free *old,
                          const struct hs_live_block *block)
{
	note_free(context, replay, old, block);
}

static void on_unmatched_free(void *context, struct hs_replay *replay,
                              const struct hs_unmatched_free *call)
{
	struct hs_address_search *search = context;
	if (!search->last_freed || !hs_replay_knows_every_block(replay))
		return;
	struct hs_block_history *last = &search->blocks.items[search->last_freed - 1];
	if (last->address != call->address || last->is_freed_again)
		return;
	last->is_freed_again = true;
	last->freed_again =
		call_now(replay, stack_of_call(replay, call->stack, call->caller), call->function);
}

static void on_pool_free(void *context, struct hs_replay *replay, uint64_t pool,
                         const struct hs_free *freed)
{
	(void)pool;
	struct hs_address_search *search = context;
	if (covers(freed->block->address, freed->block->size, search->address))
		add(search, of_free(replay, HS_SOURCE_POOL, freed));
}

static bool is_covered_by_mapping(const struct hs_mapping *mapping, uint64_t address)
{
	return mapping && !(mapping->flags & HS_MAP_ALLOCATOR) &&
	       covers(mapping->address, mapping->size, address);
}

static void on_unmap(void *context, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	struct hs_address_search *search = context;
	if (!is_covered_by_mapping(&unmap->piece, search->address))
		return;
	struct hs_block_history history = of_mapping(&unmap->piece);
	history.is_freed = true;
	history.freed = call_now(replay, stack_of_call(replay, HS_STACK_WHOLE, unmap->caller),
	                         unmap->function);
	add(search, history);
}

struct hs_listener hs_address_search_listener(struct hs_address_search *search)
{
	return (struct hs_listener){
		.context = search,
		.hears_inherited = true,
		.free = on_free,
		.reallocate = on_reallocate,
		.unmatched_free = on_unmatched_free,
		.pool_free = on_pool_free,
		.unmap = on_unmap,
	};
}

static int compare_distances(const void *left, const void *right, void *address)
{
	return hs_compare_u64(hs_distance_from_block(left, *(uint64_t *)address),
	                      hs_distance_from_block(right, *(uint64_t *)address));
}

static void list_neighbours(struct hs_address_search *search,
                            const struct hs_block_history nearest_live[2])
{
	hs_block_histories *list = &search->neighbours;
	for (size_t side = 0; side < 2; side++) {
		const struct hs_block_history *live = &nearest_live[side];
		const struct hs_block_history *freed = &search->nearest_freed[side];
		if (live->address)
			hs_vector_push(list, *live);
		if (freed->address &&
		    (!live->address || compare_distances(freed, live, &search->address) < 0))
			hs_vector_push(list, *freed);
	}
	if (list->count)
		qsort_r(list->items, list->count, sizeof(*list->items), compare_distances,
		        &search->address);
}

static void add_live_heap(struct hs_address_search *search, const struct hs_replay *replay)
{
	struct hs_block_history nearest[2] = { 0 }, *neighbour;
	bool is_covered = false;
	const struct hs_live_block *block;
	for (size_t at = 0; (block = hs_replay_next_block(replay, &at));) {
		if (covers(block->address, block->size, search->address)) {
			add(search, of_block(HS_SOURCE_HEAP, block));
			is_covered = true;
		} else if ((neighbour = place_among_nearest(nearest, block, search->address))) {
			*neighbour = of_block(HS_SOURCE_HEAP, block);
		}
	}
	if (!is_covered)
		list_neighbours(search, nearest);
}

void hs_address_search_finish(struct hs_address_search *search, const struct hs_replay *replay)
{
	/* A mapping may hold heap blocks, and either may hold a pool's, which are thus newer. */
	const struct hs_mapping *mapping = hs_replay_mapping_from(replay, search->address);
	if (is_covered_by_mapping(mapping, search->address))
		add(search, of_mapping(mapping));
	add_live_heap(search, replay);

	const struct hs_live_block *block;
	uint64_t pool;
	for (size_t at = 0; (block = hs_replay_next_pool_block(replay, &at, &pool));) {
		if (covers(block->address, block->size, search->address))
			add(search, of_block(HS_SOURCE_POOL, block));
	}
	hs_vector_sort(&search->blocks, compare_newest_first);
	search->blocks.count = HS_MIN(search->blocks.count, search->most);
}

void hs_address_search_free(struct hs_address_search *search)
{
	hs_vector_free(&search->blocks);
	hs_vector_free(&search->neighbours);
	hs_hash_map_free(&search->index_by_stacks);
}

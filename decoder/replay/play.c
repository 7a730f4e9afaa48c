/* decoder/replay/play.c: the loop that every event goes through. */
#include "decoder/replay/player.h"

enum {
	BATCHES_PER_PROGRESS = 2048,
	/* A table of fewer blocks stays in the cache, and fetching ahead only costs time. */
	PREFETCH_FROM_BLOCKS = 1 << 14,
};

/* The block has left its bucket. Its record stays until the listeners have seen it. */
HS_INLINE struct hs_free release(struct hs_player *player, uint32_t id, uint32_t caller,
                                 enum hs_function function, bool implicit)
{
	struct hs_replay *replay = &player->replay;
	struct hs_live_block *block = &player->live.blocks.items[id];
	const struct hs_free freed = {
		.block = block,
		.caller = caller,
		.function = function,
		.temporary = !implicit && replay->threads.items[block->thread].last_block == id,
		.implicit = implicit,
	};
	block->in_use = false;

	struct hs_weight weight = hs_replay_weight(replay, block);
	if (hs_likely(!block->inherited)) {
		hs_totals_remove_block(&replay->totals.heap, weight, &freed);
	} else {
		replay->totals.inherited.live.blocks -= weight.blocks;
		replay->totals.inherited.live.bytes -= weight.bytes;
	}
	return freed;
}

HS_COLD static void release_implicitly(struct hs_player *player, uint32_t id)
{
	const struct hs_free freed = release(player, id, HS_NO_LOCATION, HS_FN_FREE, true);
	HS_TELL_OF(freed.block->inherited, player, free, &freed);
	hs_live_give_back(&player->live, id);
}

/* Returns the link at which a block with this address is to be added. */
HS_INLINE uint32_t *make_way(struct hs_player *player, uint64_t address)
{
	struct hs_live_table *live = &player->live;
	if (!live->spare_count)
		hs_live_make_room(live);
	uint32_t *link = hs_live_link(live, address);
	if (hs_likely(!*link))
		return link;

	/* What is still live at an address that is given out was freed unseen. */
	release_implicitly(player, hs_live_unlink(live, address));
	return hs_live_link(live, address);
}

HS_INLINE const struct hs_live_block *add_block(struct hs_player *player, uint32_t *link,
                                                const struct hs_event *event, uint32_t stack)
{
	struct hs_replay *replay = &player->replay;
	uint32_t id = hs_live_take_record(&player->live);
	struct hs_live_block *block = &player->live.blocks.items[id];
	*block = (struct hs_live_block){
		.address = event->address,
		.size = event->size,
		.time_us = replay->now.time_us,
		.stack = stack,
		.thread = replay->thread,
		.function = event->function,
		.in_use = true,
		.dither = (uint16_t)replay->totals.recorded_allocations++,
	};
	*link = id;
	hs_stack_set_function(replay->stacks, stack, event->function);
	replay->threads.items[replay->thread].last_block = id;
	hs_totals_add_block(&replay->totals.heap, hs_replay_weight(replay, block), &replay->now);
	return block;
}

/* Takes the block that the lane frees out of the table. Returns 0 if there is none. */
HS_INLINE uint32_t claim(struct hs_player *player, struct hs_lane_state *lane, uint64_t address)
{
	uint32_t id = lane->detached_block;
	if (hs_likely(!id) || player->live.blocks.items[id].address != address)
		return hs_live_unlink(&player->live, address);
	lane->detached_block = 0;
	return id;
}

__attribute__((noinline)) static void tell_unmatched(struct hs_player *player, uint64_t address,
                                                     uint32_t caller, uint32_t stack,
                                                     enum hs_function function)
{
	player->replay.totals.heap.unmatched_frees++;
	HS_TELL(player, unmatched_free,
	        &(struct hs_unmatched_free){ address, caller, function, stack });
}

HS_INLINE void play_allocate(struct hs_player *player, const struct hs_event *event)
{
	uint32_t stack = hs_resolve(&player->resolver, event->backtrace);
	uint32_t *link = make_way(player, event->address);
	const struct hs_live_block *block = add_block(player, link, event, stack);
	HS_TELL(player, allocate, block);
}

HS_INLINE void play_free(struct hs_player *player, struct hs_lane_state *lane,
                         const struct hs_event *event)
{
	uint32_t caller = hs_resolve(&player->resolver, event->backtrace);
	uint32_t id = claim(player, lane, event->address);
	const uint32_t stack = lane->free_stack;
	lane->free_stack = HS_STACK_WHOLE;
	if (hs_unlikely(!id)) {
		tell_unmatched(player, event->address, caller, stack, event->function);
		return;
	}
	struct hs_free freed = release(player, id, caller, event->function, false);
	freed.stack = stack;
	HS_TELL_OF(freed.block->inherited, player, free, &freed);
	hs_live_give_back(&player->live, id);
}

static void play_reallocate(struct hs_player *player, struct hs_lane_state *lane,
                            const struct hs_event *event)
{
	struct hs_replay *replay = &player->replay;
	uint32_t stack = hs_resolve(&player->resolver, event->backtrace);
	uint32_t caller = hs_stack_location(replay->stacks, stack);
	uint32_t id = claim(player, lane, event->old_address);
	replay->totals.reallocations++;
	if (!id) {
		tell_unmatched(player, event->old_address, caller, stack, event->function);
		play_allocate(player, event);
		return;
	}
	player->live.blocks.items[id].detached = true;
	uint32_t *link = make_way(player, event->address);

	/* Those who hear of two halves hear of the first before the second can set a new peak. */
	struct hs_free old = release(player, id, caller, event->function, false);
	old.stack = stack;
	bool inherited = old.block->inherited;
	hs_vector_for_each(listener, &player->listeners) {
		if (!listener->reallocate && listener->free &&
		    (!inherited || listener->hears_inherited))
			listener->free(listener->context, replay, &old);
	}

	const struct hs_live_block *block = add_block(player, link, event, stack);
	hs_vector_for_each(listener, &player->listeners) {
		if (listener->reallocate && (!inherited || listener->hears_inherited))
			listener->reallocate(listener->context, replay, &old, block);
		else if (listener->allocate)
			listener->allocate(listener->context, replay, block);
	}
	hs_live_give_back(&player->live, id);
}

HS_COLD static void play_unseen_free(struct hs_player *player, const struct hs_event *event)
{
	make_way(player, event->address);
	if (!event->function)
		player->replay.now.event--; /* It shares its number with the event that follows. */
}

static bool lost_its_address(const struct hs_player *player, const struct hs_lane_state *lane)
{
	return *hs_live_link(&player->live,
	                     player->live.blocks.items[lane->detached_block].address);
}

/* The lane's realloc failed, or will never be heard of: its block, if any, goes back. */
static void reattach(struct hs_player *player, struct hs_lane_state *lane)
{
	if (!lane->detached_block)
		return;
	player->live.blocks.items[lane->detached_block].detached = false;
	if (lost_its_address(player, lane))
		release_implicitly(player, lane->detached_block);
	else
		hs_live_insert(&player->live, lane->detached_block);
	lane->detached_block = 0;
}

void hs_player_reattach_all(struct hs_player *player)
{
	hs_vector_for_each(lane, &player->lanes) {
		/* An event of its own, or it would seem to precede a peak that the last one set. */
		if (lane->detached_block && lost_its_address(player, lane))
			player->replay.now.event++;
		reattach(player, lane);
	}
}

/* The innermost `depth` locations. */
static uint32_t shortened(struct hs_stacks *stacks, uint32_t stack, uint64_t depth)
{
	if (hs_stack_depth(stacks, stack) <= depth)
		return stack;
	if (!depth)
		return HS_STACK_CUT_AT_DEPTH;
	return hs_stack_child(stacks, shortened(stacks, hs_stack_parent(stacks, stack), depth - 1),
	                      hs_stack_location(stacks, stack));
}

static void play_free_stack(struct hs_player *player, struct hs_lane_state *lane,
                            const struct hs_event *event)
{
	const uint32_t stack = hs_resolve(&player->resolver, event->backtrace);
	uint32_t *known = hs_vector_at_grown(&player->shortened_by_stack, stack);
	if (!*known)
		*known = shortened(player->replay.stacks, stack, player->batch.note.call.size);
	lane->free_stack = *known;
}

static void play_note(struct hs_player *player, struct hs_lane_state *lane,
                      const struct hs_event *event)
{
	if (player->batch.note.type == HS_NOTE_FAILED && player->batch.note.call.address)
		reattach(player, lane);
	hs_player_note(player, lane, event);
}

HS_INLINE void play_event(struct hs_player *player, const struct hs_event *event)
{
	struct hs_lane_state *lane = hs_vector_at_grown(&player->lanes, event->lane);
	if (hs_unlikely(event->kind == HS_EVENT_DETACH)) {
		reattach(player, lane);
		lane->detached_block = hs_live_unlink(&player->live, event->address);
		player->live.blocks.items[lane->detached_block].detached = true;
		return;
	}

	if (event->kind == HS_EVENT_NOTE && player->batch.note.type == HS_NOTE_FREE_STACK) {
		play_free_stack(player, lane, event);
		return;
	}

	player->replay.now.event++;
	player->replay.thread = lane->thread;
	if (event->kind == HS_EVENT_ALLOCATE)
		play_allocate(player, event);
	else if (event->kind == HS_EVENT_FREE)
		play_free(player, lane, event);
	else if (event->kind == HS_EVENT_REALLOCATE)
		play_reallocate(player, lane, event);
	else if (event->kind == HS_EVENT_UNSEEN_FREE)
		play_unseen_free(player, event);
	else
		play_note(player, lane, event);
}

/*
 * In two rounds, so that the cache misses of a whole batch overlap. Forced inline, because gcc
 * takes a function that only prefetches for one without effect, and drops the call.
 */
HS_INLINE void prefetch(const struct hs_live_table *live, const struct hs_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		__builtin_prefetch(hs_live_bucket(live, batch->events[i].address));
	for (size_t i = 0; i < batch->count; i++) {
		const struct hs_live_block *block =
			&live->blocks.items[*hs_live_bucket(live, batch->events[i].address)];
		__builtin_prefetch(&block->address);
		__builtin_prefetch(&block->next);
	}
}

static bool read_batch(struct hs_player *player, struct hs_trace *trace)
{
	if (++player->batches % BATCHES_PER_PROGRESS == 0 && player->options.progress) {
		uint64_t read_bytes, total_bytes;
		hs_trace_progress(trace, &read_bytes, &total_bytes);
		player->options.progress(player->options.progress_context, read_bytes, total_bytes);
	}
	player->next_in_batch = 0;
	if (!hs_trace_read(trace, &player->batch))
		return false;
	if (player->live.blocks.count >= PREFETCH_FROM_BLOCKS)
		prefetch(&player->live, &player->batch);
	return true;
}

/* False if it stops before the batch's end. */
static bool play_batch(struct hs_player *player)
{
	struct hs_instant *now = &player->replay.now;
	const struct hs_event *event = player->batch.events + player->next_in_batch;
	const struct hs_event *end = player->batch.events + player->batch.count;

	for (; event < end && now->event < player->stop_event; event++) {
		if (hs_likely(event->kind != HS_EVENT_TIME))
			play_event(player, event);
		else if (event->time_us <= player->stop_time_us)
			now->time_us = event->time_us;
		else
			break;
	}
	player->next_in_batch = (size_t)(event - player->batch.events);
	return event == end && now->event < player->stop_event;
}

bool hs_player_play(struct hs_player *player, struct hs_trace *trace)
{
	if (player->replay.now.time_us > player->stop_time_us)
		return false;
	while (play_batch(player)) {
		if (!read_batch(player, trace))
			return true;
	}
	return false;
}

void hs_player_drop_heap(struct hs_player *player)
{
	hs_live_table_free(&player->live);
	hs_live_table_init(&player->live);
	hs_pools_free(&player->pools);
	hs_player_drop_mappings(player);
}

#include "decoder/replay/player.h"

void hs_player_start_process(struct hs_player *player, struct hs_trace *trace)
{
	struct hs_replay *replay = &player->replay;
	replay->now = (struct hs_instant){ 0 };
	replay->totals = (struct hs_totals){ 0 };
	replay->thread = 0;
	replay->paused = replay->ended = false;
	replay->dropped = (struct hs_dropped){ 0 };
	replay->past = NULL;
	player->must_announce = false;
	hs_past_free(&player->past);
	replay->threads.count = 0;
	hs_vector_push(&replay->threads, { 0 });
	hs_modules_forget_loads(&replay->modules);

	hs_resolver_start(&player->resolver, hs_trace_backtraces(trace));
	hs_hash_map_free(&player->thread_by_serial);
	hs_hash_map_free(&player->pools.last_key_by_thread);
	player->lanes.count = 0;
	player->next_in_batch = player->batch.count = 0;
	player->stop_event = player->stop_time_us = UINT64_MAX;
}

const struct hs_live_block *hs_replay_next_block(const struct hs_replay *replay, size_t *position)
{
	const struct hs_live_table *live = &hs_player_of(replay)->live;
	while (*position < live->blocks.count) {
		const struct hs_live_block *block = &live->blocks.items[(*position)++];
		if (block->in_use)
			return block;
	}
	return NULL;
}

const struct hs_live_block *hs_replay_find_block(const struct hs_replay *replay, uint64_t address)
{
	const struct hs_live_table *live = &hs_player_of(replay)->live;
	uint32_t id = *hs_live_link(live, address);
	return id ? &live->blocks.items[id] : NULL;
}

uint32_t hs_replay_block_id(const struct hs_replay *replay, const struct hs_live_block *block)
{
	return (uint32_t)(block - hs_player_of(replay)->live.blocks.items);
}

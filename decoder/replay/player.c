#include "decoder/replay/player.h"

void hs_player_start_process(struct hs_player *player, struct hs_trace *trace)
{
	struct hs_replay *replay = &player->replay;
	replay->now = (struct hs_instant){ 0 };
	replay->totals = (struct hs_totals){ 0 };
	replay->thread = 0;
	replay->paused = replay->ended = false;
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

void hs_player_drop_heap(struct hs_player *player)
{
	hs_live_table_free(&player->live);
	hs_live_table_init(&player->live);
	hs_pools_free(&player->pools);
	hs_player_drop_mappings(player);
}

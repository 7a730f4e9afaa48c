/* decoder/replay/pools.c: the blocks of a program's own allocators. They are never sampled. */
#include "decoder/replay/player.h"

/* Nested pools may hand out the same address. */
static uint64_t key_of(uint64_t pool, uint64_t address)
{
	return hs_mix(pool) + address;
}

bool hs_pools_is_latest(const struct hs_pools *pools, const struct hs_pool_block *entry)
{
	const uint64_t *last_key =
		hs_hash_map_find(&pools->last_key_by_thread, entry->block.thread);
	return last_key && *last_key == key_of(entry->pool, entry->block.address);
}

bool hs_pools_add(struct hs_pools *pools, struct hs_pool_block entry, bool is_latest)
{
	bool added;
	uint64_t key = key_of(entry.pool, entry.block.address);
	uint64_t *index = hs_hash_map_put(&pools->index_by_key, key, &added);
	if (!added)
		return false;
	*index = pools->blocks.count;
	hs_vector_push(&pools->blocks, entry);
	if (is_latest)
		*hs_hash_map_put(&pools->last_key_by_thread, entry.block.thread, NULL) = key;
	return true;
}

/* False if the pool has no such block. */
static bool release(struct hs_player *player, uint64_t key, uint32_t caller, bool implicit)
{
	struct hs_pools *pools = &player->pools;
	const uint64_t *index = hs_hash_map_find(&pools->index_by_key, key);
	if (!index)
		return false;

	const struct hs_pool_block old = pools->blocks.items[*index];
	const struct hs_pool_block *last = &pools->blocks.items[--pools->blocks.count];
	pools->blocks.items[*index] = *last;
	*hs_hash_map_find(&pools->index_by_key, key_of(last->pool, last->block.address)) = *index;
	hs_hash_map_remove(&pools->index_by_key, key);

	const struct hs_free freed = {
		.block = &old.block,
		.caller = caller,
		.function = HS_FN_POOL_FREE,
		.temporary = !implicit && hs_pools_is_latest(pools, &old),
		.implicit = implicit,
	};
	if (!old.block.inherited)
		hs_totals_remove_block(&player->replay.totals.pools,
		                       (struct hs_weight){ 1, old.block.size }, &freed);
	HS_TELL_OF(old.block.inherited, player, pool_free, old.pool, &freed);
	return true;
}

void hs_player_pool_allocate(struct hs_player *player, const struct hs_call_note *call,
                             uint32_t stack)
{
	struct hs_replay *replay = &player->replay;
	release(player, key_of(call->pool, call->address), HS_NO_LOCATION, true);

	const struct hs_live_block block = {
		.address = call->address,
		.size = call->size,
		.time_us = replay->now.time_us,
		.stack = stack,
		.thread = replay->thread,
		.function = HS_FN_POOL_ALLOC,
		.in_use = true,
	};
	hs_pools_add(&player->pools, (struct hs_pool_block){ block, call->pool }, true);
	hs_totals_add_block(&replay->totals.pools, (struct hs_weight){ 1, block.size },
	                    &replay->now);
	HS_TELL(player, pool_allocate, call->pool, &block);
}

void hs_player_pool_free(struct hs_player *player, const struct hs_call_note *call, uint32_t caller)
{
	if (!release(player, key_of(call->pool, call->address), caller, false))
		player->replay.totals.pools.unmatched_frees++;
}

const struct hs_live_block *hs_replay_next_pool_block(const struct hs_replay *replay,
                                                      size_t *position, uint64_t *pool)
{
	const struct hs_pools *pools = &hs_player_of(replay)->pools;
	if (*position >= pools->blocks.count)
		return NULL;
	*pool = pools->blocks.items[*position].pool;
	return &pools->blocks.items[(*position)++].block;
}

void hs_pools_free(struct hs_pools *pools)
{
	hs_vector_free(&pools->blocks);
	hs_hash_map_free(&pools->index_by_key);
	hs_hash_map_free(&pools->last_key_by_thread);
}

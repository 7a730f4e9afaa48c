#include "decoder/query/filtered_listener.h"

#include "decoder/replay/past.h"

struct hs_filtered_listener {
	struct hs_listener inner;
	struct hs_filter *filter;

	/* What was there before the filtered, and so is not let through. */
	uint64_t old_events;
	HS_VECTOR(bool) is_old_by_block;
	bool only_new;
	struct hs_hash_map new_pool_blocks;
};

#define PASS(filtered, callback, ...)                                                       \
	do {                                                                                \
		if ((filtered)->inner.callback)                                             \
			(filtered)->inner.callback((filtered)->inner.context, __VA_ARGS__); \
	} while (0)

static uint64_t pool_key(uint64_t pool, const struct hs_live_block *block)
{
	return hs_mix(hs_mix(pool) ^ block->thread) ^ block->address;
}

static bool keeps(struct hs_filtered_listener *filtered, const struct hs_live_block *block)
{
	return hs_filter_keeps(filtered->filter, block->stack, block->thread);
}

static bool hears(const struct hs_filtered_listener *filtered, bool at_exit)
{
	return !at_exit || filtered->inner.hears_exits;
}

static bool keeps_freed(struct hs_filtered_listener *filtered, const struct hs_replay *replay,
                        const struct hs_live_block *block)
{
	uint32_t id = hs_replay_block_id(replay, block);
	if (id < filtered->is_old_by_block.count && filtered->is_old_by_block.items[id]) {
		filtered->is_old_by_block.items[id] = false;
		return false;
	}
	return keeps(filtered, block);
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_filtered_listener *filtered = context;
	if (keeps(filtered, block))
		PASS(filtered, allocate, replay, block);
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct hs_filtered_listener *filtered = context;
	if (keeps_freed(filtered, replay, freed->block) && hears(filtered, freed->at_exit))
		PASS(filtered, free, replay, freed);
}

static void on_reallocate(void *context, struct hs_replay *replay, const struct hs_free *old,
                          const struct hs_live_block *block)
{
	struct hs_filtered_listener *filtered = context;
	bool keeps_old = keeps_freed(filtered, replay, old->block);
	bool keeps_new = keeps(filtered, block);

	if (keeps_old && keeps_new && filtered->inner.reallocate) {
		PASS(filtered, reallocate, replay, old, block);
		return;
	}
	if (keeps_old)
		PASS(filtered, free, replay, old);
	if (keeps_new)
		PASS(filtered, allocate, replay, block);
}

/* It has no allocating stack, so the call itself is judged. */
static void on_unmatched_free(void *context, struct hs_replay *replay,
                              const struct hs_unmatched_free *call)
{
	struct hs_filtered_listener *filtered = context;
	uint32_t stack = hs_stack_child(replay->stacks, HS_STACK_CUT_AT_DEPTH, call->caller);
	if (hs_filter_keeps(filtered->filter, stack, replay->thread))
		PASS(filtered, unmatched_free, replay, call);
}

static void on_failed(void *context, struct hs_replay *replay,
                      const struct hs_failed_allocation *call)
{
	struct hs_filtered_listener *filtered = context;
	if (hs_filter_keeps(filtered->filter, call->stack, replay->thread))
		PASS(filtered, failed, replay, call);
}

static bool keeps_mapping(struct hs_filtered_listener *filtered, const struct hs_mapping *mapping)
{
	return (!filtered->old_events || mapping->event > filtered->old_events) &&
	       hs_filter_keeps(filtered->filter, mapping->stack, mapping->thread);
}

static void on_map(void *context, struct hs_replay *replay, const struct hs_mapping *mapping)
{
	struct hs_filtered_listener *filtered = context;
	if (keeps_mapping(filtered, mapping))
		PASS(filtered, map, replay, mapping);
}

static void on_unmap(void *context, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	struct hs_filtered_listener *filtered = context;
	if (keeps_mapping(filtered, &unmap->piece) && hears(filtered, unmap->at_exit))
		PASS(filtered, unmap, replay, unmap);
}

static void on_pool_allocate(void *context, struct hs_replay *replay, uint64_t pool,
                             const struct hs_live_block *block)
{
	struct hs_filtered_listener *filtered = context;
	if (filtered->only_new)
		hs_hash_map_put(&filtered->new_pool_blocks, pool_key(pool, block), NULL);
	if (keeps(filtered, block))
		PASS(filtered, pool_allocate, replay, pool, block);
}

static void on_pool_free(void *context, struct hs_replay *replay, uint64_t pool,
                         const struct hs_free *freed)
{
	struct hs_filtered_listener *filtered = context;
	if ((!filtered->only_new || freed->block->inherited ||
	     hs_hash_map_remove(&filtered->new_pool_blocks, pool_key(pool, freed->block))) &&
	    keeps(filtered, freed->block) && hears(filtered, freed->at_exit))
		PASS(filtered, pool_free, replay, pool, freed);
}

/* A checkpoint's totals are of its process's thread 0, which no rule for threads names. */
static void on_past(void *context, struct hs_replay *replay, const struct hs_past *past)
{
	struct hs_filtered_listener *filtered = context;
	struct hs_past kept = *past;
	kept.is_filtered = true;
	for (enum hs_past_kind kind = 0; kind < HS_PAST_KINDS; kind++) {
		kept.sites[kind] = (struct hs_past_sites){ .peak = past->sites[kind].peak };
		hs_vector_for_each(site, &past->sites[kind].list) {
			if (!hs_filter_keeps(filtered->filter, site->stack, replay->thread))
				continue;
			hs_vector_push(&kept.sites[kind].list, *site);
			kept.sites[kind].peak_bytes += site->at_peak.bytes;
		}
	}
	if (replay->members.count)
		PASS(filtered, member_past, replay, &kept);
	else
		PASS(filtered, past, replay, &kept);
	for (enum hs_past_kind kind = 0; kind < HS_PAST_KINDS; kind++)
		hs_vector_free(&kept.sites[kind].list);
}

static void remember_old(struct hs_filtered_listener *filtered, const struct hs_replay *replay)
{
	const struct hs_live_block *block;
	filtered->only_new = true;
	filtered->old_events = replay->now.event;
	for (size_t position = 0; (block = hs_replay_next_block(replay, &position));) {
		uint32_t id = hs_replay_block_id(replay, block);
		*hs_vector_at_grown(&filtered->is_old_by_block, id) = !block->inherited;
	}
}

struct hs_filtered_listener *hs_listen_filtered(struct hs_replay *replay, struct hs_filter *filter,
                                                bool only_new, struct hs_listener listener)
{
	struct hs_filtered_listener *filtered = hs_new(struct hs_filtered_listener);
	*filtered = (struct hs_filtered_listener){ .inner = listener, .filter = filter };
	if (only_new)
		remember_old(filtered, replay);

	struct hs_listener direct = listener;
	struct hs_listener through_filter = { .context = filtered,
		                              .hears_inherited = listener.hears_inherited,
		                              .hears_exits = true };
#define FILTER(callback) (direct.callback = NULL, through_filter.callback = on_##callback)
	FILTER(past);
	direct.member_past = NULL;
	through_filter.member_past = on_past;
	FILTER(allocate);
	FILTER(free);
	FILTER(reallocate);
	FILTER(unmatched_free);
	FILTER(failed);
	FILTER(map);
	FILTER(unmap);
	FILTER(pool_allocate);
	FILTER(pool_free);
#undef FILTER
	hs_replay_listen(replay, direct);
	hs_replay_listen(replay, through_filter);
	return filtered;
}

void hs_filtered_listener_free(struct hs_filtered_listener *filtered)
{
	hs_vector_free(&filtered->is_old_by_block);
	hs_hash_map_free(&filtered->new_pool_blocks);
	free(filtered);
}

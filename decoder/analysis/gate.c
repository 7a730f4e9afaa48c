#include "decoder/analysis/gate.h"

struct hs_gate {
	struct hs_listener inner;
	struct hs_filter *filter;

	/* What was there before the gate, and so is not let through. */
	uint64_t old_events;
	HS_VECTOR(bool) is_old_by_block;
	struct hs_hash_map old_pool_blocks;
};

#define PASS(gate, callback, ...)                                                   \
	do {                                                                        \
		if ((gate)->inner.callback)                                         \
			(gate)->inner.callback((gate)->inner.context, __VA_ARGS__); \
	} while (0)

static uint64_t pool_key(uint64_t pool, const struct hs_live_block *block)
{
	return hs_mix(pool) ^ block->address;
}

static bool keeps(struct hs_gate *gate, const struct hs_live_block *block)
{
	return hs_filter_keeps(gate->filter, block->stack, block->thread);
}

static bool keeps_freed(struct hs_gate *gate, const struct hs_replay *replay,
                        const struct hs_live_block *block)
{
	uint32_t id = hs_replay_block_id(replay, block);
	if (id < gate->is_old_by_block.count && gate->is_old_by_block.items[id]) {
		gate->is_old_by_block.items[id] = false;
		return false;
	}
	return keeps(gate, block);
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_gate *gate = context;
	if (keeps(gate, block))
		PASS(gate, allocate, replay, block);
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct hs_gate *gate = context;
	if (keeps_freed(gate, replay, freed->block))
		PASS(gate, free, replay, freed);
}

static void on_reallocate(void *context, struct hs_replay *replay, const struct hs_free *old,
                          const struct hs_live_block *block)
{
	struct hs_gate *gate = context;
	bool keeps_old = keeps_freed(gate, replay, old->block);
	bool keeps_new = keeps(gate, block);

	if (keeps_old && keeps_new && gate->inner.reallocate) {
		PASS(gate, reallocate, replay, old, block);
		return;
	}
	if (keeps_old)
		PASS(gate, free, replay, old);
	if (keeps_new)
		PASS(gate, allocate, replay, block);
}

/* It has no allocating stack, so the call itself is judged. */
static void on_unmatched_free(void *context, struct hs_replay *replay,
                              const struct hs_unmatched_free *call)
{
	struct hs_gate *gate = context;
	uint32_t stack = hs_stack_child(&replay->stacks, HS_STACK_CUT_AT_DEPTH, call->caller);
	if (hs_filter_keeps(gate->filter, stack, replay->thread))
		PASS(gate, unmatched_free, replay, call);
}

static void on_failed(void *context, struct hs_replay *replay,
                      const struct hs_failed_allocation *call)
{
	struct hs_gate *gate = context;
	if (hs_filter_keeps(gate->filter, call->stack, replay->thread))
		PASS(gate, failed, replay, call);
}

static bool keeps_mapping(struct hs_gate *gate, const struct hs_mapping *mapping)
{
	return (!gate->old_events || mapping->event > gate->old_events) &&
	       hs_filter_keeps(gate->filter, mapping->stack, mapping->thread);
}

static void on_map(void *context, struct hs_replay *replay, const struct hs_mapping *mapping)
{
	struct hs_gate *gate = context;
	if (keeps_mapping(gate, mapping))
		PASS(gate, map, replay, mapping);
}

static void on_unmap(void *context, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	struct hs_gate *gate = context;
	if (keeps_mapping(gate, &unmap->piece))
		PASS(gate, unmap, replay, unmap);
}

static void on_pool_allocate(void *context, struct hs_replay *replay, uint64_t pool,
                             const struct hs_live_block *block)
{
	struct hs_gate *gate = context;
	if (keeps(gate, block))
		PASS(gate, pool_allocate, replay, pool, block);
}

static void on_pool_free(void *context, struct hs_replay *replay, uint64_t pool,
                         const struct hs_free *freed)
{
	struct hs_gate *gate = context;
	if (!hs_hash_map_remove(&gate->old_pool_blocks, pool_key(pool, freed->block)) &&
	    keeps(gate, freed->block))
		PASS(gate, pool_free, replay, pool, freed);
}

static void remember_old(struct hs_gate *gate, const struct hs_replay *replay)
{
	const struct hs_live_block *block;
	uint64_t pool;

	gate->old_events = replay->now.event;
	for (size_t position = 0; (block = hs_replay_next_block(replay, &position));) {
		uint32_t id = hs_replay_block_id(replay, block);
		*hs_vector_at_grown(&gate->is_old_by_block, id) = !block->inherited;
	}
	for (size_t position = 0; (block = hs_replay_next_pool_block(replay, &position, &pool));) {
		if (!block->inherited)
			hs_hash_map_put(&gate->old_pool_blocks, pool_key(pool, block), NULL);
	}
}

struct hs_gate *hs_gate_listen(struct hs_replay *replay, struct hs_filter *filter, bool only_new,
                               const struct hs_listener *listener)
{
	struct hs_gate *gate = hs_new(struct hs_gate);
	*gate = (struct hs_gate){ .inner = *listener, .filter = filter };
	if (only_new)
		remember_old(gate, replay);

	struct hs_listener direct = *listener;
	struct hs_listener gated = { .context = gate,
		                     .hears_inherited = listener->hears_inherited };
#define GATE(callback) (direct.callback = NULL, gated.callback = on_##callback)
	GATE(allocate);
	GATE(free);
	GATE(reallocate);
	GATE(unmatched_free);
	GATE(failed);
	GATE(map);
	GATE(unmap);
	GATE(pool_allocate);
	GATE(pool_free);
#undef GATE
	hs_replay_listen(replay, &direct);
	hs_replay_listen(replay, &gated);
	return gate;
}

void hs_gate_free(struct hs_gate *gate)
{
	hs_vector_free(&gate->is_old_by_block);
	hs_hash_map_free(&gate->old_pool_blocks);
	free(gate);
}

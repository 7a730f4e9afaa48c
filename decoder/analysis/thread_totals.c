#include "decoder/analysis/thread_totals.h"

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	hs_thread_totals *totals = context;
	struct hs_thread_total *owner = hs_vector_at_grown(totals, block->thread);
	struct hs_weight weight = hs_replay_weight(replay, block);

	owner->allocations += weight.blocks;
	owner->allocated_bytes += weight.bytes;
	owner->live_blocks += weight.blocks;
	owner->live_bytes += weight.bytes;
	owner->own_peak_bytes = HS_MAX(owner->own_peak_bytes, owner->live_bytes);
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	hs_thread_totals *totals = context;
	struct hs_weight weight = hs_replay_weight(replay, freed->block);

	struct hs_thread_total *owner = hs_vector_at_grown(totals, freed->block->thread);
	owner->live_blocks -= weight.blocks;
	owner->live_bytes -= weight.bytes;

	struct hs_thread_total *freer = hs_vector_at_grown(totals, replay->thread);
	freer->frees += weight.blocks;
	freer->foreign_frees += replay->thread != freed->block->thread ? weight.blocks : 0;
}

struct hs_listener hs_thread_totals_listener(hs_thread_totals *totals)
{
	return (struct hs_listener){ .context = totals, .allocate = on_allocate, .free = on_free };
}

static int compare_totals(const void *left, const void *right)
{
	const struct hs_thread_total *a = left;
	const struct hs_thread_total *b = right;
	int order = hs_compare_u64(b->allocated_bytes, a->allocated_bytes);
	return order ? order : hs_compare_u64(a->thread, b->thread);
}

void hs_thread_totals_finish(hs_thread_totals *totals)
{
	size_t kept = 0;
	for (uint32_t thread = 0; thread < totals->count; thread++) {
		struct hs_thread_total total = totals->items[thread];
		total.thread = thread;
		if (total.allocations || total.frees)
			totals->items[kept++] = total;
	}
	totals->count = kept;
	hs_vector_sort(totals, compare_totals);
}

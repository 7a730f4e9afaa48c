#include "decoder/analysis/watch.h"

static double per_second(const struct hs_watch *watch, uint64_t before, uint64_t after)
{
	return watch->interval_us
	               ? ((double)after - (double)before) * 1e6 / (double)watch->interval_us
	               : 0;
}

void hs_watch_look(struct hs_watch *watch, const struct hs_replay *replay, struct hs_filter *filter,
                   struct hs_instant now)
{
	now.time_us = HS_MAX(now.time_us, watch->now_us);
	watch->interval_us = now.time_us - watch->now_us;
	watch->now_us = now.time_us;

	hs_timeline_finish(watch->timeline, replay, filter, now);
	hs_timeline_points all = hs_timeline_resample(watch->timeline, HS_AXIS_TIME, 1);
	const struct hs_timeline_point whole = all.items[0];
	hs_vector_free(&all);

	watch->allocations_per_second =
		per_second(watch, watch->allocated.blocks, whole.allocated.blocks);
	watch->allocated_bytes_per_second =
		per_second(watch, watch->allocated.bytes, whole.allocated.bytes);
	watch->heap_bytes_per_second =
		per_second(watch, watch->levels.heap_bytes, whole.last.heap_bytes);
	watch->allocated = whole.allocated;
	watch->levels = whole.last;

	hs_growing_sites_free(&watch->sites);
	watch->sites = hs_growth_rank(&watch->growth, replay, filter, now.time_us);
}

void hs_watch_free(struct hs_watch *watch)
{
	hs_timeline_free(watch->timeline);
	hs_growth_free(&watch->growth);
	hs_growing_sites_free(&watch->sites);
}

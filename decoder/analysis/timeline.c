#include "decoder/analysis/timeline.h"

#include "decoder/replay/past.h"

enum {
	LEAST_TIME_AXIS_US = 100000
};

const char *const hs_axis_names[] = { [HS_AXIS_TIME] = "time", [HS_AXIS_EVENTS] = "events", NULL };

static void raise_levels(struct hs_levels *highest, const struct hs_levels *levels)
{
	highest->heap_bytes = HS_MAX(highest->heap_bytes, levels->heap_bytes);
	highest->mapped_bytes = HS_MAX(highest->mapped_bytes, levels->mapped_bytes);
	highest->rss_bytes = HS_MAX(highest->rss_bytes, levels->rss_bytes);
}

static void extend(struct hs_timeline_point *point, const struct hs_timeline_point *next)
{
	raise_levels(&point->highest, &next->highest);
	point->last = next->last;
	hs_weight_add(&point->allocated, next->allocated);
}

static struct hs_timeline_point quiet_point(uint64_t start, struct hs_levels levels)
{
	return (struct hs_timeline_point){ .start = start, .highest = levels, .last = levels };
}

static void widen(struct hs_timeline_series *series)
{
	for (size_t i = 0; i < series->count; i++) {
		if (i % 2)
			extend(&series->buckets[i / 2], &series->buckets[i]);
		else
			series->buckets[i / 2] = series->buckets[i];
	}
	series->count = (series->count + 1) / 2;
	series->width_shift++;
}

/* Makes the last bucket the one that `position` falls into. */
static void reach(struct hs_timeline_series *series, uint64_t position)
{
	uint64_t origin = series->buckets[0].start;
	uint64_t distance = position - HS_MIN(origin, position);

	while (distance >> series->width_shift >= HS_TIMELINE_BUCKETS)
		widen(series);
	for (; series->count <= distance >> series->width_shift; series->count++)
		series->buckets[series->count] =
			quiet_point(origin + (series->count << series->width_shift),
		                    series->buckets[series->count - 1].last);
}

__attribute__((noinline)) static void reopen(struct hs_timeline *timeline, struct hs_instant now)
{
	timeline->open.last = timeline->last;
	raise_levels(&timeline->highest, &timeline->open.highest);
	for (enum hs_axis axis = 0; axis < HS_AXIS_COUNT; axis++) {
		struct hs_timeline_series *series = &timeline->series[axis];
		extend(&series->buckets[series->count - 1], &timeline->open);
		reach(series, hs_axis_position(axis, now));
	}

	const struct hs_timeline_series *events = &timeline->series[HS_AXIS_EVENTS];
	timeline->open = quiet_point(0, timeline->last);
	timeline->opened = now;
	timeline->open_until_event = timeline->from.event + (events->count << events->width_shift);
}

/* Call before changing a level. */
HS_INLINE struct hs_timeline *timeline_at(void *context, const struct hs_replay *replay)
{
	struct hs_timeline *timeline = context;
	if (hs_unlikely(replay->now.time_us != timeline->opened.time_us ||
	                replay->now.event >= timeline->open_until_event))
		reopen(timeline, replay->now);
	return timeline;
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_timeline *timeline = timeline_at(context, replay);
	struct hs_timeline_point *open = &timeline->open;
	struct hs_weight weight = hs_replay_weight(replay, block);
	uint64_t heap_bytes = timeline->last.heap_bytes += weight.bytes;

	hs_weight_add(&open->allocated, weight);
	open->highest.heap_bytes = HS_MAX(open->highest.heap_bytes, heap_bytes);
	if (heap_bytes > timeline->highest.heap_bytes) {
		timeline->highest.heap_bytes = heap_bytes;
		timeline->peak = replay->now;
	}
	hs_phases_allocate(&timeline->phases, hs_replay_block_id(replay, block), weight,
	                   heap_bytes);
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct hs_timeline *timeline = timeline_at(context, replay);
	struct hs_weight weight = hs_replay_weight(replay, freed->block);

	timeline->last.heap_bytes -= weight.bytes;
	hs_phases_release(&timeline->phases, hs_replay_block_id(replay, freed->block), weight);
}

static void on_map(void *context, struct hs_replay *replay, const struct hs_mapping *mapping)
{
	struct hs_timeline *timeline = timeline_at(context, replay);
	if (!(mapping->flags & HS_MAP_ALLOCATOR))
		timeline->last.mapped_bytes += mapping->size;
	raise_levels(&timeline->open.highest, &timeline->last);
}

static void on_unmap(void *context, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	struct hs_timeline *timeline = timeline_at(context, replay);
	if (!(unmap->piece.flags & HS_MAP_ALLOCATOR))
		timeline->last.mapped_bytes -= unmap->piece.size;
}

static void on_memory(void *context, struct hs_replay *replay, const struct hs_memory_note *sample)
{
	struct hs_timeline *timeline = timeline_at(context, replay);
	timeline->last.rss_bytes = sample->rss_bytes;
	raise_levels(&timeline->open.highest, &timeline->last);
}

static void on_mark(void *context, struct hs_replay *replay, const char *name)
{
	struct hs_timeline *timeline = context;
	hs_phases_begin(&timeline->phases, name, replay->now, timeline->last.heap_bytes);
}

static struct hs_levels levels_of(const uint64_t levels[HS_LEVEL_COUNT])
{
	return (struct hs_levels){ levels[HS_LEVEL_HEAP], levels[HS_LEVEL_MAPPED],
		                   levels[HS_LEVEL_RSS] };
}

/* A checkpoint has the levels of the whole process only, and no phases. */
static void on_past(void *context, struct hs_replay *replay, const struct hs_past *past)
{
	struct hs_timeline *timeline = context;
	if (past->is_filtered) {
		hs_timeline_restart(timeline, replay->now);
		return;
	}
	const struct hs_levels present = timeline->last;
	struct hs_phases phases = timeline->phases;
	timeline->phases = (struct hs_phases){ 0 };
	timeline->last = (struct hs_levels){ 0 };
	hs_timeline_restart(timeline, (struct hs_instant){ 0 });
	for (size_t i = 0; i < past->points.count; i++) {
		const struct hs_past_point *point = &past->points.items[i];
		reopen(timeline, (struct hs_instant){ point->event, i << past->point_shift });
		timeline->open.highest = levels_of(point->highest);
		timeline->open.allocated = point->allocated;
		timeline->last = levels_of(point->last);
	}
	timeline->last = present;
	reopen(timeline, replay->now);
	timeline->peak = replay->totals.heap.peak;

	hs_phases_free(&timeline->phases);
	timeline->phases = phases;
	struct hs_phase *first = &timeline->phases.list.items[0];
	first->allocated = (struct hs_weight){ replay->totals.heap.allocations,
		                               replay->totals.heap.allocated_bytes };
	first->peak_bytes = replay->totals.heap.peak_bytes;
	if (past->last_mark)
		hs_phases_begin(&timeline->phases, past->last_mark, replay->now,
		                present.heap_bytes);
}

struct hs_listener hs_timeline_listener(struct hs_timeline *timeline)
{
	return (struct hs_listener){
		.context = timeline,
		.hears_exits = true,
		.past = on_past,
		.allocate = on_allocate,
		.free = on_free,
		.map = on_map,
		.unmap = on_unmap,
		.memory = on_memory,
		.mark = on_mark,
	};
}

struct hs_timeline *hs_timeline_new(void)
{
	struct hs_timeline *timeline = hs_new(struct hs_timeline);
	hs_timeline_restart(timeline, (struct hs_instant){ 0 });
	return timeline;
}

void hs_timeline_free(struct hs_timeline *timeline)
{
	if (timeline)
		hs_phases_free(&timeline->phases);
	free(timeline);
}

void hs_timeline_restart(struct hs_timeline *timeline, struct hs_instant from)
{
	timeline->from = timeline->to = timeline->peak = timeline->opened = from;
	timeline->highest = timeline->last;
	timeline->open = quiet_point(0, timeline->last);
	timeline->open_until_event = from.event;
	for (enum hs_axis axis = 0; axis < HS_AXIS_COUNT; axis++) {
		struct hs_timeline_series *series = &timeline->series[axis];
		series->width_shift = 0;
		series->count = 1;
		series->buckets[0] = quiet_point(hs_axis_position(axis, from), timeline->last);
	}
	hs_phases_restart(&timeline->phases, from, timeline->last.heap_bytes);
}

void hs_timeline_finish(struct hs_timeline *timeline, const struct hs_replay *replay,
                        struct hs_filter *filter, struct hs_instant to)
{
	timeline->to = to;
	reopen(timeline, to);
	hs_phases_finish(&timeline->phases, replay, filter, to);
}

hs_timeline_points hs_timeline_resample(const struct hs_timeline *timeline, enum hs_axis axis,
                                        size_t most)
{
	const struct hs_timeline_series *series = &timeline->series[axis];
	size_t count = HS_MIN(HS_MAX(most, 1), series->count);
	hs_timeline_points points = { 0 };

	for (size_t i = 0; i < series->count; i++) {
		if (i * count / series->count == points.count)
			hs_vector_push(&points, series->buckets[i]);
		else
			extend(&points.items[points.count - 1], &series->buckets[i]);
	}
	return points;
}

enum hs_axis hs_timeline_best_axis(const struct hs_timeline *timeline)
{
	bool is_short = timeline->to.time_us - timeline->from.time_us < LEAST_TIME_AXIS_US;
	return is_short ? HS_AXIS_EVENTS : HS_AXIS_TIME;
}

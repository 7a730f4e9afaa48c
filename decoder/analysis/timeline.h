/*
 * decoder/analysis/timeline.h: heap, mapped memory and RSS over a run, and the phases between its
 * marks, in one pass.
 *
 *	hs_auto_timeline struct hs_timeline *timeline = hs_timeline_new();
 *	hs_replay_listen(replay, hs_timeline_listener(timeline));
 *	hs_replay_run(replay);
 *	hs_timeline_finish(timeline, replay, &filter, replay->now);
 *	hs_timeline_points points = hs_timeline_resample(timeline, HS_AXIS_TIME, 500);
 */
#pragma once

#include "decoder/analysis/phases.h"

enum {
	/* When they run out, neighbours are merged, so at least half of them are in use. */
	HS_TIMELINE_BUCKETS = 2048
};

enum hs_axis {
	HS_AXIS_TIME,   /* In microseconds. */
	HS_AXIS_EVENTS, /* For runs that are too short for the clock. */
	HS_AXIS_COUNT,
};

/* As --axis spells them. Ends with NULL. */
extern const char *const hs_axis_names[];

struct hs_levels {
	uint64_t heap_bytes;
	uint64_t mapped_bytes; /* The program's own mappings. */
	uint64_t rss_bytes;    /* The latest sample; 0 before the first. */
};

/* A stretch of an axis. It ends where the next one starts. */
struct hs_timeline_point {
	uint64_t start;
	struct hs_levels highest; /* Each at its own moment, so that no peak is lost. */
	struct hs_levels last;
	struct hs_weight allocated;
};

typedef HS_VECTOR(struct hs_timeline_point) hs_timeline_points;

struct hs_timeline_series {
	unsigned width_shift; /* A bucket is 1 << width_shift long. */
	size_t count;
	struct hs_timeline_point buckets[HS_TIMELINE_BUCKETS];
};

struct hs_timeline {
	struct hs_instant from;
	struct hs_instant to;
	struct hs_levels highest;
	struct hs_levels last;
	struct hs_instant peak; /* When the heap first held `highest.heap_bytes`. */
	struct hs_phases phases;

	/*
	 * Private. Events gather in `open` for as long as they fall into one bucket of each axis.
	 */
	struct hs_timeline_series series[HS_AXIS_COUNT];
	struct hs_timeline_point open;
	struct hs_instant opened;
	uint64_t open_until_event;
};

struct hs_timeline *hs_timeline_new(void);
/* Takes NULL too. */
void hs_timeline_free(struct hs_timeline *timeline);

/* Add it before the first event. */
struct hs_listener hs_timeline_listener(struct hs_timeline *timeline);

/* Forgets what came before `from`, where the replay stands, but for the levels that it left. */
void hs_timeline_restart(struct hs_timeline *timeline, struct hs_instant from);

/* Brings everything up to `to`, where the replay stands. It may play on, and this be repeated. */
void hs_timeline_finish(struct hs_timeline *timeline, const struct hs_replay *replay,
                        struct hs_filter *filter, struct hs_instant to);

/* Of a finished timeline: at least one point, and at most `most`. The caller frees the vector. */
hs_timeline_points hs_timeline_resample(const struct hs_timeline *timeline, enum hs_axis axis,
                                        size_t most);

/* Time, unless the run is so short that the clock would show only a few steps. */
enum hs_axis hs_timeline_best_axis(const struct hs_timeline *timeline);

static inline uint64_t hs_axis_position(enum hs_axis axis, struct hs_instant instant)
{
	return axis == HS_AXIS_TIME ? instant.time_us : instant.event;
}

static inline void hs_cleanup_timeline(struct hs_timeline **timeline)
{
	hs_timeline_free(*timeline);
}

#define hs_auto_timeline __attribute__((cleanup(hs_cleanup_timeline)))

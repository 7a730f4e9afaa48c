/*
 * decoder/replay/replay.h: plays a trace's events into tables, and tells the listeners.
 *
 *	hs_auto_replay struct hs_replay *replay = hs_replay_open(path, options, err);
 *	hs_replay_listen(replay, (struct hs_listener){ .context = sites, .allocate = count });
 *	hs_replay_run(replay);
 *
 * Once open, a replay does not fail: it plays what precedes any damage, and `ending` tells.
 */
#pragma once

#include "decoder/replay/sampling.h"

/* Reads no further than the PROCESS block. "-" is standard input. Returns NULL on failure. */
struct hs_replay *hs_replay_open(const char *path, struct hs_replay_options options,
                                 struct hs_error *err);
/* Takes NULL too. */
void hs_replay_close(struct hs_replay *replay);

/*  Listeners are called in the order of adding. Not from a callback. */
void hs_replay_listen(struct hs_replay *replay, struct hs_listener listener);

/* These play on from `now`. They return true at the trace's end, and false if stopped before. */
bool hs_replay_run(struct hs_replay *replay);
/* Stops after that event. */
bool hs_replay_run_to_event(struct hs_replay *replay, uint64_t event);
/* Stops before the first event that is later. */
bool hs_replay_run_to_time(struct hs_replay *replay, uint64_t time_us);
/* Stops at whichever of the two comes first. */
bool hs_replay_run_until(struct hs_replay *replay, struct hs_instant limit);

/* From a callback: the run returns once every listener has heard the current event. */
void hs_replay_stop(struct hs_replay *replay);

/*
 * After an end of kind HS_ENDING_RUNNING, lets the next run play what has been recorded since.
 * Returns false, and changes nothing, after any other.
 */
bool hs_replay_follow(struct hs_replay *replay);

/*
 * Goes back to before the first event, and drops the listeners. The ids of stacks, locations and
 * modules keep their meaning. A running process's trace gives the same events again, unless it has
 * been followed. A pipe needs `options.open.rewindable`.
 */
bool hs_replay_rewind(struct hs_replay *replay, struct hs_error *err);

/* The trace underneath, for what it carries and for packing it. */
struct hs_trace *hs_replay_trace(const struct hs_replay *replay);

/* Was it made by `pack --slim`? The addresses of its heap blocks then mean nothing. */
static inline bool hs_replay_is_slim(const struct hs_replay *replay)
{
	return hs_trace_packing(hs_replay_trace(replay))->flags & HS_PACKED_SLIM;
}

/* Visits the changed modules that have frames, which then lack names. Start with `*position` 0. */
const struct hs_module *hs_replay_changed_module(const struct hs_replay *replay, size_t *position);

static inline void hs_cleanup_replay(struct hs_replay **replay)
{
	hs_replay_close(*replay);
}

#define hs_auto_replay __attribute__((cleanup(hs_cleanup_replay)))

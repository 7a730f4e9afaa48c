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

#include "decoder/replay/listener.h"
#include "decoder/trace/trace.h"

struct hs_replay_options {
	struct hs_open_options open;
	struct hs_stacks *stacks; /* To which it adds its own. NULL: a new store. */
	/* Told why what a forked child inherited is not known. */
	struct hs_warner warner;
	/* Called after each MiB or so of work. `total_bytes` is 0 for a pipe. */
	void (*progress)(void *context, uint64_t read_bytes, uint64_t total_bytes);
	void *progress_context;
};

enum hs_inheritance {
	HS_INHERITS_NOTHING, /* No forked child. */
	HS_INHERITS_KNOWN,
	HS_INHERITS_UNKNOWN, /* An ancestor's trace is missing, or ends before the fork. */
};

/* For others to read. All of it is as of `now`. */
struct hs_replay {
	const char *path;
	const struct hs_process_record *process;

	struct hs_instant now; /* At the end: the number of events, and the duration. */
	uint32_t thread;       /* Of the current event: an index into `threads`. */
	bool paused;
	struct hs_totals totals;
	enum hs_inheritance inheritance;
	bool ancestor_paused; /* So some of what was inherited is not known. */

	bool ended;
	struct hs_ending ending; /* Once `ended`. */

	struct hs_stacks *stacks;
	struct hs_modules modules;
	hs_thread_list threads;
};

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

/*
 * False after sampling or a pause, or without an ancestor's trace. Unmatched frees then mean
 * nothing, and are to be shown as not known.
 */
bool hs_replay_knows_every_block(const struct hs_replay *replay);

/* Visits the changed modules that have frames, which then lack names. Start with `*position` 0. */
const struct hs_module *hs_replay_changed_module(const struct hs_replay *replay, size_t *position);

/* The tables, inherited entries included. Pointers into them hold until the next event. */

/* Visits the live blocks in no order: start with `*position` 0; NULL ends. */
const struct hs_live_block *hs_replay_next_block(const struct hs_replay *replay, size_t *position);
/* The live block that starts at `address`, or NULL. */
const struct hs_live_block *hs_replay_find_block(const struct hs_replay *replay, uint64_t address);
/*
 * A small number that a heap block has from its `allocate` to its `free`, and another one then
 * gets: an index for what a listener keeps about each. A realloc's two blocks have different ones.
 */
uint32_t hs_replay_block_id(const struct hs_replay *replay, const struct hs_live_block *block);

/* The same for the blocks of all pools. */
const struct hs_live_block *hs_replay_next_pool_block(const struct hs_replay *replay,
                                                      size_t *position, uint64_t *pool);

/* The lowest mapping that ends above `address`, or NULL. Pass its end to get the next one. */
const struct hs_mapping *hs_replay_mapping_from(const struct hs_replay *replay, uint64_t address);

/* Sampling. */

struct hs_weight hs_sampled_weight(const struct hs_process_record *process,
                                   const struct hs_live_block *block);

/* What the totals count a heap block as. It is the same at its allocation and at its free. */
static inline struct hs_weight hs_replay_weight(const struct hs_replay *replay,
                                                const struct hs_live_block *block)
{
	if (hs_unlikely(replay->process->sample_bytes))
		return hs_sampled_weight(replay->process, block);
	return (struct hs_weight){ .blocks = 1, .bytes = block->size };
}

struct hs_variance {
	double blocks;
	double bytes;
};

/* The truth is within this of an estimate about 19 times in 20. */
uint64_t hs_margin(double variance);

/* What a block adds to the variance of a sum of weights; 0 if the trace is not sampled. */
struct hs_variance hs_replay_variance(const struct hs_replay *replay,
                                      const struct hs_live_block *block);

static inline void hs_cleanup_replay(struct hs_replay **replay)
{
	hs_replay_close(*replay);
}

#define hs_auto_replay __attribute__((cleanup(hs_cleanup_replay)))

/*
 * decoder/query/input.h: a trace, an image or a saved report, opened with all that the query asks.
 *
 *	hs_auto_input struct hs_input *input = hs_input_open(query, path, 0, err);
 *	if (!input)
 *		return false;
 *	hs_input_listen(input, listener);
 *	hs_input_play(input);
 *
 * A trace is read once, however many listen. Moments, --thread and snapshots take a pass before
 * that. It shows progress, warns of what the trace lacks, and applies --strict as it is closed.
 */
#pragma once

#include "decoder/graph/snapshots.h"
#include "decoder/profile/saved_report.h"
#include "decoder/query/filtered_listener.h"
#include "decoder/query/query.h"

enum hs_input_flag {
	/* The lowest bits are those of enum hs_graph_part. */
	HS_INPUT_SNAPSHOT = 1 << 2,     /* The command will call hs_input_graph(). */
	HS_INPUT_MAY_BE_IMAGE = 1 << 3, /* And needs nothing else. */
	HS_INPUT_FIRST_PASS = 1 << 4,   /* It wants `end` before it plays, or will rewind. */
	HS_INPUT_REWINDABLE = 1 << 5,   /* It will read the trace's blocks again by itself. */
	/* Its output is for programs, so common wrappers are kept, as they are with --json. */
	HS_INPUT_FOR_PROGRAMS = 1 << 6,
	HS_INPUT_NO_PROGRESS = 1 << 7,     /* It prints while it plays. */
	HS_INPUT_MAY_BE_RUNNING = 1 << 8,  /* A process that still runs is what it expects. */
	HS_INPUT_NEEDS_ADDRESSES = 1 << 9, /* A slim trace is refused. */

	HS_INPUT_GRAPH = HS_INPUT_SNAPSHOT | HS_INPUT_MAY_BE_IMAGE,
};

struct hs_input {
	struct hs_query *query;
	const char *path; /* Borrowed. */
	unsigned flags;
	struct hs_stacks *stacks;
	struct hs_filter filter;
	const char *unknown_thread; /* A --thread that names none, or NULL. */
	struct hs_stack_style style;

	const struct hs_process_record *process; /* NULL for a saved report. */

	struct hs_replay *replay; /* NULL unless it is a trace. */
	struct hs_graph *graph;   /* An image, or what hs_input_graph() has made. */
	struct hs_saved_report
		saved; /* Its profile is also where hs_input_profile() puts a trace's. */

	struct hs_input *baseline; /* What it is compared with, or NULL. It shares the store. */

	/* Where --from, and --to or --at, fall: else HS_INSTANT_START and HS_INSTANT_END. */
	struct hs_instant from;
	struct hs_instant to;

	/* Of the whole trace, whatever the range. Known after a first pass or hs_input_play(). */
	bool has_ended;
	struct hs_instant end;
	struct hs_totals totals;
	struct hs_ending ending;

	struct hs_snapshot_reader snapshots;
	struct hs_snapshot_info chosen; /* The last up to `to`. Its serial is 0 if there is none. */
	HS_VECTOR(struct hs_filtered_listener *) filtered;
};

/* `flags` are HS_INPUT_ and HS_GRAPH_ bits. Returns NULL on failure. */
struct hs_input *hs_input_open(struct hs_query *query, const char *path, unsigned flags,
                               struct hs_error *err);
/* Opens a trace or a saved report as `input->baseline`. */
bool hs_input_open_baseline(struct hs_input *input, const char *path, struct hs_error *err);
/* Takes NULL too. */
void hs_input_close(struct hs_input *input);

/* The listener hears, from now on, of the blocks that --focus, --ignore and --thread keep. */
void hs_input_listen(struct hs_input *input, struct hs_listener listener);

/* Plays on to --from. A listener added then hears the events in the range, and no others. */
void hs_input_play_to_from(struct hs_input *input);

/*
 * Plays on to --from, and adds a listener that never hears of a block allocated before that, so
 * that it gives back only what it was given.
 */
void hs_input_listen_to_range(struct hs_input *input, struct hs_listener listener);

/* Plays on to --to or --at, else to the end. Only at the end is a listener's `end` called. */
void hs_input_play(struct hs_input *input);

/* Where that stops. */
static inline struct hs_instant hs_input_stop(const struct hs_input *input)
{
	return input->to.event < input->end.event ? input->to : input->end;
}

/* Drops the listeners. */
bool hs_input_rewind(struct hs_input *input, struct hs_error *err);

/* Plays a trace's range for its heap's profile, whose peak is that of what is kept. Call it once.
 */
const struct hs_profile *hs_input_profile(struct hs_input *input);
/* Likewise of the baseline. Call it second, so that the input's stacks keep their order. */
const struct hs_profile *hs_input_baseline_profile(struct hs_input *input);

static inline void hs_cleanup_input(struct hs_input **input)
{
	hs_input_close(*input);
}

#define hs_auto_input __attribute__((cleanup(hs_cleanup_input)))

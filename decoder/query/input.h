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

#include "decoder/analysis/map/space.h"
#include "decoder/graph/snapshots.h"
#include "decoder/profile/saved_report.h"
#include "decoder/query/filtered_listener.h"
#include "decoder/query/paths.h"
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
	HS_INPUT_ONE_PROCESS = 1 << 13,    /* Of several, it takes the heaviest. */
	HS_INPUT_OWN_BLOCKS = 1 << 14,     /* What a forked child inherited is of no interest. */
	HS_INPUT_PROFILE = 1 << 15,        /* The command will call hs_input_profile(). */
	HS_INPUT_BASELINE = 1 << 16,       /* It may be a saved report. */
	HS_INPUT_FOLLOWS = 1 << 17,        /* So a folder may get more traces. */

	HS_INPUT_GRAPH = HS_INPUT_SNAPSHOT | HS_INPUT_MAY_BE_IMAGE,
};

/* One that some of the processes of a merged input have. */
struct hs_member_caveat {
	const char *kind;
	const char *text; /* A string of the store. */
	size_t count;
};

/* Of one of the snapshots that have been added up. */
struct hs_judged_process {
	const char *path; /* These two are strings of the store. */
	const char *executable;
	uint32_t pid;
	uint64_t lost_bytes;
};

struct hs_input {
	struct hs_query *query;
	const char
		*path; /* A string of the store. For several traces, their folder or the first. */
	unsigned flags;
	struct hs_stacks *stacks;
	struct hs_filter filter;
	const char *unknown_thread; /* A --thread that names none, or NULL. */
	struct hs_stack_style style;

	const struct hs_process_record *process; /* NULL for a saved report, or many snapshots. */

	struct hs_replay *replay; /* NULL unless it is a trace. */
	struct hs_graph *graph;   /* An image, or what hs_input_graph() has made. */
	struct hs_saved_report
		saved; /* Its profile is also where hs_input_profile() puts a trace's. */

	struct hs_input *baseline; /* What it is compared with, or NULL. It shares the store. */

	/* Unless it is merged, these are empty. With HS_INPUT_MAY_BE_IMAGE it then has no replay.
	 */
	hs_path_list paths;
	HS_VECTOR(struct hs_member_caveat) member_caveats;
	struct hs_hash_map counted_caveats;
	HS_VECTOR(struct hs_judged_process) judged;
	size_t left_out_count;
	size_t warned_count;
	bool has_member_snapshot;
	size_t chosen_among; /* With HS_INPUT_ONE_PROCESS. */

	/* Where --from, and --to or --at, fall: else HS_INSTANT_START and HS_INSTANT_END. */
	struct hs_instant from;
	struct hs_instant to;

	/* Of the whole trace, whatever the range. Known after a first pass or hs_input_play(). */
	bool has_ended;
	struct hs_instant end;
	struct hs_totals totals;
	struct hs_ending ending;

	struct hs_space *space; /* For a profile by RSS, which must hear every event. */
	struct hs_snapshot_reader snapshots;
	struct hs_snapshot_info chosen; /* The last up to `to`. Its serial is 0 if there is none. */
	HS_VECTOR(struct hs_filtered_listener *) filtered;
};

/* `flags` are HS_INPUT_ and HS_GRAPH_ bits. Returns NULL on failure. */
struct hs_input *hs_input_open(struct hs_query *query, const char *path, unsigned flags,
                               struct hs_error *err);
/*
 * The same, in the store of `sharer` unless that is NULL, and merged if there are `paths`, which it
 * takes over.
 */
struct hs_input *hs_input_open_as(struct hs_query *query, const char *path, hs_path_list paths,
                                  unsigned flags, const struct hs_input *sharer,
                                  struct hs_error *err);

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

static inline void hs_cleanup_input(struct hs_input **input)
{
	hs_input_close(*input);
}

#define hs_auto_input __attribute__((cleanup(hs_cleanup_input)))

/* decoder/query/state.h: what can be read of an input. input.h opens and plays one. */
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
	/* So a bounded trace may be read from its newest checkpoint. */
	HS_INPUT_TOTALS_ONLY = 1 << 20,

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
	const char *unknown_thread; /* A --thread or --process that names none, or NULL. */
	bool is_unknown_a_process;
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

/* Where hs_input_play() stops. */
static inline struct hs_instant hs_input_stop(const struct hs_input *input)
{
	return input->to.event < input->end.event ? input->to : input->end;
}

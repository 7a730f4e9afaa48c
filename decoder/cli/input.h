/*
 * decoder/cli/input.h: a trace, opened with all that the shared flags ask for.
 *
 *	hs_auto_input struct hs_input_trace *input = hs_input_trace_open(call, path, 0, err);
 *	if (!input)
 *		return false;
 *	hs_input_trace_listen(input, listener);
 *	hs_input_trace_play(input);
 *
 * It shows progress, warns of what the trace lacks, and applies --strict as it is closed.
 */
#pragma once

#include "decoder/analysis/gate.h"
#include "decoder/analysis/survey.h"
#include "decoder/cli/command.h"
#include "decoder/output/stack_text.h"

enum hs_input_flag {
	HS_INPUT_REWINDABLE = 1, /* The command will call hs_input_trace_rewind(). */
	HS_INPUT_SURVEYED = 2,   /* It wants `whole` before it plays. This takes a first pass. */
	/* Its output is for programs, so common wrappers are kept, as they are with --json. */
	HS_INPUT_FOR_PROGRAMS = 4,
	HS_INPUT_NO_PROGRESS = 8,      /* It prints while it plays. */
	HS_INPUT_MAY_BE_RUNNING = 16,  /* A process that still runs is no cause for a warning. */
	HS_INPUT_NEEDS_ADDRESSES = 32, /* Or snapshots: a slim trace is refused. */
};

struct hs_input_trace {
	struct hs_replay *replay;
	struct hs_names names;
	struct hs_filter filter;
	struct hs_stack_style style; /* For printing stacks as text. */

	/* Where --from, and --to or --at, fall: else HS_INSTANT_START and HS_INSTANT_END. */
	struct hs_instant from;
	struct hs_instant to;

	/* Of the whole trace, whatever the range. Known after a survey or hs_input_trace_play(). */
	struct {
		bool is_known;
		struct hs_instant end;
		struct hs_totals totals;
		struct hs_ending ending;
	} whole;

	struct hs_invocation *call;
	unsigned flags;
	char *ending_detail;
	HS_VECTOR(struct hs_gate *) gates;
};

/* `flags` are HS_INPUT_ bits. Returns NULL on failure. */
struct hs_input_trace *hs_input_trace_open(struct hs_invocation *call, const char *path,
                                           unsigned flags, struct hs_error *err);

/* For a command that takes one trace: opens its first operand. */
static inline struct hs_input_trace *
hs_input_trace_open_operand(struct hs_invocation *call, unsigned flags, struct hs_error *err)
{
	return hs_input_trace_open(call, call->operands.items[0], flags, err);
}

/* Takes NULL too. */
void hs_input_trace_close(struct hs_input_trace *input);

/* The listener hears, from now on, of the blocks that --focus, --ignore and --thread keep. */
void hs_input_trace_listen(struct hs_input_trace *input, const struct hs_listener *listener);

/* Plays on to --from. A listener added then hears the events in the range, and no others. */
void hs_input_trace_play_to_from(struct hs_input_trace *input);

/*
 * Plays on to --from, and adds a listener that never hears of a block allocated before that, so
 * that it gives back only what it was given.
 */
void hs_input_trace_listen_to_range(struct hs_input_trace *input,
                                    const struct hs_listener *listener);

/* Plays on to --to or --at, else to the end. Only at the end is a listener's `end` called. */
void hs_input_trace_play(struct hs_input_trace *input);

/* Drops the listeners. */
bool hs_input_trace_rewind(struct hs_input_trace *input, struct hs_error *err);

/* What the shared flags say of stacks. */
struct hs_wrappers hs_wrappers_asked_for(const struct hs_shared_options *options,
                                         bool is_for_people);
struct hs_stack_style hs_style_asked_for(const struct hs_shared_options *options,
                                         struct hs_names *names);

static inline void hs_cleanup_input(struct hs_input_trace **input)
{
	hs_input_trace_close(*input);
}

#define hs_auto_input __attribute__((cleanup(hs_cleanup_input)))

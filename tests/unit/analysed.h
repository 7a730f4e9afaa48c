/* tests/unit/analysed.h: a synthetic trace's replay, with what an analysis needs beside it. */
#pragma once

#include "decoder/analysis/filter.h"
#include "tests/unit/synthetic_trace.h"

/* It must not move. */
struct analysed {
	struct hs_replay *replay;
	struct hs_filter_rules rules;
	struct hs_stacks *stacks;
	struct hs_filter filter; /* Keeps everything. */
};

/* Ends the trace. Frames in no module have their address as their offset. */
static inline void analysed_open(struct analysed *analysed, struct synthetic *trace)
{
	synthetic_exit(trace);
	*analysed = (struct analysed){ .replay = synthetic_open(trace) };
	analysed->stacks = analysed->replay->stacks;
	analysed->filter =
		(struct hs_filter){ .rules = &analysed->rules, .stacks = analysed->stacks };
}

static inline void analysed_listen(struct analysed *analysed, struct hs_listener listener)
{
	hs_replay_listen(analysed->replay, listener);
}

static inline void analysed_close(struct analysed *analysed)
{
	hs_filter_free(&analysed->filter);

	hs_replay_close(analysed->replay);
}

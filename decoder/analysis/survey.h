/* decoder/analysis/survey.h: the first pass over a trace, which finds the moments named. */
#pragma once

#include "decoder/analysis/moment.h"
#include "decoder/replay/replay.h"

/* Before the first event, and after the last, whatever their times. */
#define HS_INSTANT_START ((struct hs_instant){ 0, 0 })
#define HS_INSTANT_END ((struct hs_instant){ UINT64_MAX, UINT64_MAX })

struct hs_moment_query {
	struct hs_moment moment;
	struct hs_instant instant; /* Left as it is for HS_MOMENT_NONE. */
};

/*
 * Plays the whole trace, and sets each query's instant. Fails if a mark is not in the trace.
 * The replay is left at its end, with listeners that must be dropped by a rewind.
 */
bool hs_survey(struct hs_replay *replay, struct hs_moment_query *queries, size_t count,
               struct hs_error *err);

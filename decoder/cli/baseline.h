/* decoder/cli/baseline.h: the older side of a comparison: a trace, or a saved report. */
#pragma once

#include "decoder/analysis/profile.h"
#include "decoder/cli/input.h"

/* Plays the range of the trace, and takes its heap's profile. The peak is that of what is kept. */
void hs_input_trace_profile(struct hs_input_trace *input, struct hs_profile *profile);

/* All zeroes is none. */
struct hs_baseline {
	struct hs_profile profile;
	struct hs_input_trace *input; /* NULL for a saved report. */
};

/*
 * A trace is opened with `flags`, and played with the same range and filters as `newer`. A saved
 * report borrows from `newer`, so ask nothing of it once that is closed. Close it even on failure.
 */
bool hs_baseline_open(struct hs_baseline *baseline, const char *path, struct hs_input_trace *newer,
                      unsigned flags, struct hs_error *err);
void hs_baseline_close(struct hs_baseline *baseline);

#define hs_auto_baseline __attribute__((cleanup(hs_baseline_close)))

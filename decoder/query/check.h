/* decoder/query/check.h: the verdict of the gate on one trace. */
#pragma once

#include "decoder/graph/leaks.h"
#include "decoder/profile/budget.h"
#include "decoder/profile/diff.h"
#include "decoder/query/report.h"

/* What can be limited beside the heap's metrics. */
enum hs_other_figure {
	HS_FIGURE_MISUSE, /* Double and mismatched frees. */
	HS_FIGURE_MAPPED,
	HS_FIGURE_RSS,
	HS_OTHER_FIGURES,
};

struct hs_limits {
	uint64_t most_other[HS_OTHER_FIGURES];
	bool has_most_other[HS_OTHER_FIGURES];
	uint64_t most[HS_METRIC_COUNT];
	bool has_most[HS_METRIC_COUNT];
	uint64_t most_lost_bytes;
	bool has_most_lost;       /* The input must then have HS_INPUT_SNAPSHOT. */
	double tolerance_percent; /* Above the input's baseline, if it has one. */
	bool allows_incomplete;
	bool is_last;  /* Of the traces, of which any may be the one that a filter is meant for. */
	bool is_alone; /* No other trace is checked, such as that of a program that it execs. */
};

/* All zeroes is empty. */
struct hs_check {
	bool has_passed;
	HS_VECTOR(struct hs_budget) budgets;
	hs_word_list problems;        /* Why the trace proves nothing, each with its remedy. */
	struct hs_diff from_nothing;  /* What explains a budget that is not met, */
	struct hs_diff from_baseline; /* and a relative one. */

	bool has_leaks; /* There is a limit on what is lost. */
	struct hs_leaks leaks;
	struct hs_budget lost;

	struct hs_report *report; /* NULL unless another figure is limited. */
	struct hs_budget others[HS_OTHER_FIGURES];
	bool has_other[HS_OTHER_FIGURES];
};

/* Plays the input and its baseline. Fails if a snapshot, or what --by names, is needed and not
 * there. */
bool hs_check_input(struct hs_check *check, struct hs_input *input, const struct hs_limits *limits,
                    struct hs_error *err);
void hs_check_free(struct hs_check *check);

#define hs_auto_check __attribute__((cleanup(hs_check_free)))

/* decoder/output/check.h: one trace's verdicts, for people and as JSON. */
#pragma once

#include "decoder/analysis/budget.h"
#include "decoder/output/diff.h"
#include "decoder/output/graph.h"

struct hs_check {
	HS_VECTOR(struct hs_budget) budgets;
	HS_VECTOR(const char *) problems; /* Why the trace proves nothing, each with its remedy. */
	struct hs_diff from_nothing;      /* What explains a budget that is not met, */
	struct hs_diff from_baseline;     /* and a relative one. */
	const struct hs_stack_style *style;
	size_t top;

	struct hs_graph *graph; /* NULL unless there is a limit on what is lost. */
	struct hs_leaks leaks;
	uint64_t max_lost_bytes;
};

bool hs_check_has_passed(const struct hs_check *check);

void hs_print_check(const struct hs_printer *out, struct hs_check *check);

/* The members "passed", "problems" and "checks". */
void hs_json_check_members(struct hs_json *json, struct hs_check *check);

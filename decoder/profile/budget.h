/* decoder/profile/budget.h: is a figure within its limit? */
#pragma once

#include "decoder/profile/profile.h"

enum hs_verdict {
	HS_VERDICT_PASS,
	HS_VERDICT_FAIL,
	HS_VERDICT_UNDECIDED, /* The limit is within an estimate's margin. That is no pass. */
};

struct hs_budget {
	enum hs_metric metric;
	bool is_relative;  /* To a baseline. */
	uint64_t baseline; /* If so. */
	uint64_t limit;
	uint64_t value;
	uint64_t margin;
	enum hs_verdict verdict;
};

/* `sample_bytes` is that of the trace that `total` is from. */
struct hs_budget hs_budget_absolute(const struct hs_figures *total, uint64_t sample_bytes,
                                    enum hs_metric metric, uint64_t limit);
struct hs_budget hs_budget_relative(const struct hs_figures *total, uint64_t sample_bytes,
                                    enum hs_metric metric, const struct hs_figures *baseline,
                                    double tolerance_percent);

#include "decoder/profile/budget.h"

enum {
	/* 19 times in 20, what no sample has hit is less than this many intervals. */
	UNSEEN_INTERVALS = 3
};

static struct hs_budget judged(struct hs_budget budget, const struct hs_figures *total,
                               uint64_t sample_bytes, double baseline_variance)
{
	budget.value = hs_figures_value(total, budget.metric);
	budget.margin = hs_margin(hs_figures_variance(total, budget.metric) + baseline_variance);

	/* A margin comes from the samples, so it says nothing of blocks that all escaped them. */
	uint64_t unseen = 0;
	if (hs_metric_is_bytes(budget.metric) || !budget.value)
		unseen = HS_MIN(sample_bytes, UINT64_MAX / UNSEEN_INTERVALS) * UNSEEN_INTERVALS;

	if (budget.value > budget.limit) {
		bool is_clear = budget.value - budget.limit > budget.margin;
		budget.verdict = is_clear ? HS_VERDICT_FAIL : HS_VERDICT_UNDECIDED;
	} else {
		budget.margin = HS_MAX(budget.margin, unseen);
		bool is_clear = budget.limit - budget.value >= budget.margin;
		budget.verdict = is_clear ? HS_VERDICT_PASS : HS_VERDICT_UNDECIDED;
	}
	return budget;
}

struct hs_budget hs_budget_absolute(const struct hs_figures *total, uint64_t sample_bytes,
                                    enum hs_metric metric, uint64_t limit)
{
	return judged((struct hs_budget){ metric, .limit = limit }, total, sample_bytes, 0);
}

struct hs_budget hs_budget_relative(const struct hs_figures *total, uint64_t sample_bytes,
                                    enum hs_metric metric, const struct hs_figures *baseline,
                                    double tolerance_percent)
{
	struct hs_budget budget = { metric, .is_relative = true,
		                    .baseline = hs_figures_value(baseline, metric) };
	double extra = (double)budget.baseline * tolerance_percent / 100;
	if (!(extra < 0x1p63) ||
	    __builtin_add_overflow(budget.baseline, (uint64_t)extra, &budget.limit))
		budget.limit = UINT64_MAX;
	return judged(budget, total, sample_bytes, hs_figures_variance(baseline, metric));
}

#include "decoder/profile/figures.h"

const char *const hs_metric_names[] = { "peak",   "live", "allocations", "bytes", "temporary",
	                                "mapped", "lost", "rss",         NULL };

void hs_figures_add(struct hs_figures *sum, const struct hs_figures *figures)
{
	sum->allocations += figures->allocations;
	sum->allocated_bytes += figures->allocated_bytes;
	sum->live_bytes += figures->live_bytes;
	sum->live_blocks += figures->live_blocks;
	sum->temporary += figures->temporary;
	sum->peak_bytes += figures->peak_bytes;
	sum->peak_blocks += figures->peak_blocks;
	sum->suppressed_bytes += figures->suppressed_bytes;
	sum->suppressed_blocks += figures->suppressed_blocks;

	sum->mapped_bytes += figures->mapped_bytes;
	sum->lost_bytes += figures->lost_bytes;
	sum->rss_bytes += figures->rss_bytes;
	sum->variance.allocations += figures->variance.allocations;
	sum->variance.allocated_bytes += figures->variance.allocated_bytes;
	sum->variance.peak_bytes += figures->variance.peak_bytes;
	sum->variance.live_bytes += figures->variance.live_bytes;
	sum->variance.live_blocks += figures->variance.live_blocks;
}

double hs_figures_variance(const struct hs_figures *figures, enum hs_metric metric)
{
	const double variances[HS_METRIC_COUNT] = {
		[HS_METRIC_PEAK] = figures->variance.peak_bytes,
		[HS_METRIC_LIVE] = figures->variance.live_bytes,
		[HS_METRIC_ALLOCATIONS] = figures->variance.allocations,
		[HS_METRIC_BYTES] = figures->variance.allocated_bytes,
	};
	return variances[metric];
}

int hs_figures_compare(const struct hs_figures *a, const struct hs_figures *b,
                       enum hs_metric metric)
{
	int order = hs_compare_u64(hs_figures_value(b, metric), hs_figures_value(a, metric));
	return order ? order : hs_compare_u64(b->allocated_bytes, a->allocated_bytes);
}

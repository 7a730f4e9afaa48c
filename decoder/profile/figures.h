/* decoder/profile/figures.h: what is counted of any set of blocks. */
#pragma once

#include "decoder/replay/replay.h"

/* What stacks are ranked by. */
enum hs_metric {
	HS_METRIC_PEAK,
	HS_METRIC_LIVE,
	HS_METRIC_ALLOCATIONS,
	HS_METRIC_BYTES,
	HS_METRIC_TEMPORARY,
	/* These are not of the heap's events alone: see query/profile.h. */
	HS_METRIC_MAPPED,
	HS_METRIC_LOST,
	HS_METRIC_RSS,
	HS_METRIC_COUNT,
	HS_HEAP_METRICS = HS_METRIC_MAPPED,
};

/* As --by spells them. Ends with NULL. */
extern const char *const hs_metric_names[];

/* Of a sampled trace's estimates; otherwise 0. */
struct hs_variances {
	double allocations;
	double allocated_bytes;
	double peak_bytes;
	double live_bytes;
	double live_blocks;
};

/* Every member adds up over sets that share no block. */
struct hs_figures {
	uint64_t allocations;
	uint64_t allocated_bytes;
	uint64_t live_bytes;
	uint64_t live_blocks;
	uint64_t temporary;
	uint64_t peak_bytes; /* Held at the peak of the whole, not at the set's own. */
	uint64_t peak_blocks;
	uint64_t suppressed_bytes; /* Live, but taken out of `live_bytes`. */
	uint64_t suppressed_blocks;
	uint64_t mapped_bytes;
	uint64_t lost_bytes;
	uint64_t rss_bytes;
	struct hs_variances variance;
};

void hs_figures_add(struct hs_figures *sum, const struct hs_figures *figures);

static inline uint64_t hs_figures_value(const struct hs_figures *figures, enum hs_metric metric)
{
	switch (metric) {
	case HS_METRIC_PEAK:
		return figures->peak_bytes;
	case HS_METRIC_LIVE:
		return figures->live_bytes;
	case HS_METRIC_ALLOCATIONS:
		return figures->allocations;
	case HS_METRIC_BYTES:
		return figures->allocated_bytes;
	case HS_METRIC_MAPPED:
		return figures->mapped_bytes;
	case HS_METRIC_LOST:
		return figures->lost_bytes;
	case HS_METRIC_RSS:
		return figures->rss_bytes;
	default:
		return figures->temporary;
	}
}

double hs_figures_variance(const struct hs_figures *figures, enum hs_metric metric);

/* Is there anything to show by this metric? A live block counts even if it is empty. */
static inline bool hs_figures_have(const struct hs_figures *figures, enum hs_metric metric)
{
	return hs_figures_value(figures, metric) ||
	       (metric == HS_METRIC_LIVE && figures->live_blocks);
}

/* `share` is from 0 to 1; more counts as 1. */
static inline uint64_t hs_share_of(uint64_t whole, double share)
{
	return share < 1 ? (uint64_t)((double)whole * share) : whole;
}

/* For sorting: the greater value first, and of equal ones that which allocated more. */
int hs_figures_compare(const struct hs_figures *a, const struct hs_figures *b,
                       enum hs_metric metric);

static inline bool hs_metric_is_bytes(enum hs_metric metric)
{
	return metric != HS_METRIC_ALLOCATIONS && metric != HS_METRIC_TEMPORARY;
}

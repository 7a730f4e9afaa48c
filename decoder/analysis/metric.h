/* decoder/analysis/metric.h: the measures that stacks are ranked by. */
#pragma once

enum hs_metric {
	HS_METRIC_PEAK,
	HS_METRIC_LIVE,
	HS_METRIC_ALLOCATIONS,
	HS_METRIC_BYTES,
	HS_METRIC_TEMPORARY,
	HS_METRIC_COUNT,
};

/* As --by spells them. Ends with NULL. */
extern const char *const hs_metric_names[];

#include "decoder/analysis/metric.h"

#include <stddef.h>

const char *const hs_metric_names[] = {
	[HS_METRIC_PEAK] = "peak",
	[HS_METRIC_LIVE] = "live",
	[HS_METRIC_ALLOCATIONS] = "allocations",
	[HS_METRIC_BYTES] = "bytes",
	[HS_METRIC_TEMPORARY] = "temporary",
	[HS_METRIC_COUNT] = NULL,
};

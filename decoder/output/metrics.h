/* decoder/output/metrics.h: followed traces in Prometheus's text format, version 0.0.4. */
#pragma once

#include "decoder/query/followed.h"

/*
 * Leaves out the traces that have not caught up. Each process has series for at most
 * `most_functions` functions, and one for all the others.
 */
void hs_write_metrics(FILE *out, const struct hs_followed *followed, size_t most_functions);

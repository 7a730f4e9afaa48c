/* decoder/output/diff.h: what changed between two profiles, for people and as JSON. */
#pragma once

#include "decoder/output/json/json.h"
#include "decoder/output/text/stack.h"
#include "decoder/profile/diff.h"
#include "decoder/query/input.h"

struct hs_diff_view {
	const struct hs_stack_style *style;
	enum hs_metric metric;
	enum hs_diff_order order; /* With rises first, only rises are shown. */
	size_t top;
};

/* "Peak", "Still live" and so on. */
const char *hs_metric_title(enum hs_metric metric);
/* The member of a report's totals: "peak_bytes", "live_bytes" and so on. */
const char *hs_metric_member(enum hs_metric metric);
/* A size or a count. */
struct hs_short_text hs_metric_text(enum hs_metric metric, uint64_t value);

/*
 * The whole answer about an input and its baseline, or else two of its moments. Without --by, text
 * ranks by each metric from the view's to HS_METRIC_ALLOCATIONS, and by what is mapped.
 */
void hs_print_diff(const struct hs_printer *out, const struct hs_input *input, struct hs_diff *diff,
                   struct hs_diff_view view);
void hs_json_diff(struct hs_json *json, const struct hs_input *input, struct hs_diff *diff,
                  struct hs_diff_view view);

/* These two sort the diff. Text has the sites that changed by the metric; JSON by any. */
void hs_print_changes(const struct hs_printer *out, struct hs_diff *diff,
                      const struct hs_diff_view *view);
void hs_json_changes(struct hs_json *json, const char *key, struct hs_diff *diff,
                     const struct hs_diff_view *view);

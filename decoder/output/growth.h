/* decoder/output/growth.h: the stacks that have grown, for people and as JSON. */
#pragma once

#include "decoder/analysis/growth.h"
#include "decoder/output/json/json.h"
#include "decoder/output/text/stack.h"
#include "decoder/query/input.h"

struct hs_growth_view {
	const struct hs_input *input;
	const struct hs_growth *growth;
	const hs_growing_sites *sites;
	uint64_t now_us; /* As they were ranked for. */
	size_t top;      /* In text, of each trend. 0 leaves it to each. */
};

void hs_print_growth(const struct hs_printer *out, const struct hs_growth_view *view);

/* The members "slice_us", "age_step_us", "sites" and "unexplained_rss". */
void hs_json_growth_members(struct hs_json *json, const struct hs_growth_view *view);

/* What the row is and who calls it, as hs_print_callers() does. */
void hs_print_growing_row(const struct hs_printer *out, const struct hs_stack_style *style,
                          const struct hs_growing_site *site, size_t used);

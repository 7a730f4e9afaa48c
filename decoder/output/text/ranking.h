/* decoder/output/text/ranking.h: sites as a table of functions, each with the tree of its callers.
 */
#pragma once

#include "decoder/base/units.h"
#include "decoder/output/text/stack.h"
#include "decoder/stacks/group.h"

struct hs_ranking_view {
	const struct hs_stack_style *style;
	const hs_site_list *sites;
	enum hs_metric metric;
	size_t top;
	bool hides_small; /* Ends the list early, at the first function with under 1%. */
	bool omits_blocks;
	bool is_sampled; /* The figures are estimates, and get margins. */
};

/* The runtime's own blocks are listed by what they are for. */
void hs_print_ranking(const struct hs_printer *out, const struct hs_ranking_view *view);

/* One tree of all the sites, down to the branches with `least_share` (0 to 1) of the whole. */
void hs_print_call_tree(const struct hs_printer *out, const struct hs_ranking_view *view,
                        enum hs_tree_direction direction, double least_share);

/*
 * For a row of another ranking, as hs_print_stack(): ends the current line with the function or
 * line, and shows below it the callers that carry most of the row.
 */
void hs_print_callers(const struct hs_printer *out, const struct hs_stack_style *style,
                      const hs_shares *shares, size_t used);

/* "3 more functions", or whatever a row is. */
struct hs_short_text hs_more_rows_text(const struct hs_stack_style *style, size_t count);

/* decoder/output/text/ranking.h: sites as a table of functions, each with the tree of its callers.
 */
#pragma once

#include "decoder/output/text/stack.h"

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

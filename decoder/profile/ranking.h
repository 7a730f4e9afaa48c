/*
 * decoder/profile/ranking.h: sites ranked by the function that allocates. The runtime's own blocks
 * are ranked by what they are for.
 */
#pragma once

#include "decoder/profile/call_tree.h"

/* The program's sites, or those of one purpose of the runtime's. */
struct hs_ranked_group {
	const char *label; /* NULL for the program's. */
	hs_site_list sites;
	struct hs_call_tree tree;
};

/* A function, as split by HS_SPLIT_PREVIEW, or the whole of a group that has a label. */
struct hs_ranked_row {
	struct hs_ranked_group *group;
	struct hs_branch branch;
};

struct hs_ranking {
	HS_VECTOR(struct hs_ranked_row) rows; /* The greatest first. */
	HS_VECTOR(struct hs_ranked_group) groups;
};

struct hs_ranking hs_rank(const hs_site_list *sites, const struct hs_stack_style *style,
                          enum hs_metric metric);
void hs_ranking_free(struct hs_ranking *ranking);

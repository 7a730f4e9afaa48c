/* decoder/profile/ranking.h: sites added up into the rows of stacks/group.h, and ranked. */
#pragma once

#include "decoder/profile/sites.h"
#include "decoder/stacks/group.h"

struct hs_ranked_row {
	struct hs_figures figures;
	const struct hs_site **sites; /* In the order of their list. */
	size_t site_count;
	const struct hs_site *heaviest;
};

struct hs_ranking {
	HS_VECTOR(struct hs_ranked_row) rows; /* The greatest first. */
	const struct hs_site **sites;
};

/* The sites must outlive it. Unless `keeps_all`, those with none of the metric are left out. */
struct hs_ranking hs_rank(const hs_site_list *sites, struct hs_stacks *stacks,
                          enum hs_metric metric, bool keeps_all);
void hs_ranking_free(struct hs_ranking *ranking);

#define hs_auto_ranking __attribute__((cleanup(hs_ranking_free)))

/* The caller frees the vector. */
hs_shares hs_row_shares(const struct hs_ranked_row *row, enum hs_metric metric);

#include "decoder/profile/ranking.h"

static int compare_rows(const void *left, const void *right, void *metric)
{
	const struct hs_ranked_row *a = left, *b = right;
	int order = hs_figures_compare(&a->figures, &b->figures, *(enum hs_metric *)metric);
	return order ? order : hs_compare_u64(a->heaviest->stack, b->heaviest->stack);
}

struct hs_ranking hs_rank(const hs_site_list *sites, struct hs_stacks *stacks,
                          enum hs_metric metric, bool keeps_all)
{
	struct hs_ranking ranking = { .sites = hs_alloc(sites->count, sizeof(void *)) };
	hs_auto_free uint32_t *row_plus_one = hs_alloc(sites->count, sizeof(*row_plus_one));
	struct hs_pair_table keys = { 0 };
	for (size_t i = 0; i < sites->count; i++) {
		const struct hs_site *site = &sites->items[i];
		if (!keeps_all && !hs_figures_have(&site->figures, metric))
			continue;
		row_plus_one[i] = hs_pair_table_id(&keys, 0, hs_group_key(stacks, site->stack)) + 1;
		struct hs_ranked_row *row = hs_vector_at_grown(&ranking.rows, row_plus_one[i] - 1);
		hs_figures_add(&row->figures, &site->figures);
		if (!row->site_count++ || hs_site_compare(site, row->heaviest, metric) < 0)
			row->heaviest = site;
	}
	hs_pair_table_free(&keys);

	const struct hs_site **next = ranking.sites;
	hs_vector_for_each(row, &ranking.rows) {
		row->sites = next;
		next += row->site_count;
		row->site_count = 0;
	}
	for (size_t i = 0; i < sites->count; i++) {
		if (!row_plus_one[i])
			continue;
		struct hs_ranked_row *row = &ranking.rows.items[row_plus_one[i] - 1];
		row->sites[row->site_count++] = &sites->items[i];
	}
	if (ranking.rows.count)
		qsort_r(ranking.rows.items, ranking.rows.count, sizeof(*ranking.rows.items),
		        compare_rows, &metric);
	return ranking;
}

void hs_ranking_free(struct hs_ranking *ranking)
{
	hs_vector_free(&ranking->rows);
	free((void *)ranking->sites);
}

hs_shares hs_row_shares(const struct hs_ranked_row *row, enum hs_metric metric)
{
	hs_shares shares = { 0 };
	for (size_t i = 0; i < row->site_count; i++)
		hs_vector_push(&shares, { row->sites[i]->stack,
		                          hs_figures_value(&row->sites[i]->figures, metric) });
	return shares;
}

#include "decoder/output/html/changes.h"

#include "decoder/output/html/columns.h"

struct placed_change {
	uint32_t node;
	const struct hs_figures *figures; /* By side. */
};

typedef HS_VECTOR(struct placed_change) placed_changes;

static int compare_nodes(const void *a, const void *b)
{
	return hs_compare_u64(((const struct placed_change *)a)->node,
	                      ((const struct placed_change *)b)->node);
}

static placed_changes place(struct hs_diff *diff, struct hs_site_table *sites, size_t most_stacks,
                            size_t *folded_count)
{
	placed_changes placed = { 0 };
	size_t gone_count = 0;

	hs_diff_sort(diff, HS_METRIC_BYTES, HS_LARGEST_CHANGE_FIRST);
	hs_vector_for_each(change, &diff->changes) {
		bool is_folded = !change->site[HS_NEW] && most_stacks && ++gone_count > most_stacks;
		*folded_count += is_folded;
		const uint32_t stack = change->site[hs_change_side(change)]->stack;
		hs_vector_push(&placed,
		               { is_folded ? hs_stack_table_add_folded(&sites->stacks, stack)
		                           : hs_site_table_node(sites, stack),
		                 change->figures });
	}
	hs_vector_sort(&placed, compare_nodes);
	return placed;
}

void hs_page_write_changes(struct hs_json *json, struct hs_diff *diff, struct hs_site_table *sites,
                           size_t most_stacks)
{
	size_t folded_count = 0;
	placed_changes placed = place(diff, sites, most_stacks, &folded_count);

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "path", diff->profile[HS_OLD]->path);
	hs_json_bool(json, "sampled", diff->profile[HS_OLD]->is_sampled);
	hs_json_uint(json, "folded_stack_count", folded_count);
	HS_JSON_COLUMN(json, "node_step", row, &placed,
	               row->node - (row == placed.items ? 0 : row[-1].node));

	hs_json_begin_object(json, "now");
	for (enum hs_metric metric = 0; metric < HS_HEAP_METRICS; metric++)
		HS_JSON_COLUMN(json, hs_metric_names[metric], row, &placed,
		               hs_figures_value(&row->figures[HS_NEW], metric));
	hs_json_end_object(json);

	hs_json_begin_object(json, "change");
	for (enum hs_metric metric = 0; metric < HS_HEAP_METRICS; metric++)
		HS_JSON_COLUMN(json, hs_metric_names[metric], row, &placed,
		               hs_change_in(row->figures, metric));
	hs_json_end_object(json);
	hs_json_end_object(json);
	hs_vector_free(&placed);
}

#include "decoder/output/html/changes.h"

#include "decoder/output/html/columns.h"

static hs_page_sites place(const struct hs_diff *diff, struct hs_site_table *table,
                           size_t most_stacks, size_t *folded_count)
{
	hs_auto_free uint64_t *lines = hs_diff_row_keys(diff, HS_BY_LINE);
	hs_auto_free uint64_t *functions = hs_diff_row_keys(diff, HS_BY_FUNCTION);
	hs_page_sites sites = { 0 };
	size_t gone_count = 0;
	for (size_t i = 0; i < diff->changes.count; i++) {
		const struct hs_change *change = &diff->changes.items[i];
		const bool is_folded =
			!change->site[HS_NEW] && most_stacks && ++gone_count > most_stacks;
		*folded_count += is_folded;
		hs_vector_push(
			&sites,
			hs_site_table_site(table, change->site[hs_change_side(change)]->stack,
		                           is_folded, (uint64_t[]){ 0, lines[i], functions[i] }));
	}
	return sites;
}

void hs_page_write_changes(struct hs_json *json, struct hs_diff *diff, struct hs_site_table *sites,
                           size_t most_stacks)
{
	size_t folded_count = 0;
	hs_diff_sort(diff, HS_METRIC_BYTES, HS_LARGEST_CHANGE_FIRST);
	hs_page_sites placed = place(diff, sites, most_stacks, &folded_count);

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "path", diff->profile[HS_OLD]->path);
	hs_json_bool(json, "sampled", diff->profile[HS_OLD]->is_sampled);
	hs_json_uint(json, "folded_stack_count", folded_count);
	hs_page_write_sites(json, &placed);

	hs_json_begin_object(json, "now");
	for (enum hs_metric metric = 0; metric < HS_HEAP_METRICS; metric++)
		HS_JSON_COLUMN(json, hs_metric_names[metric], row, &diff->changes,
		               hs_figures_value(&row->figures[HS_NEW], metric));
	hs_json_end_object(json);

	hs_json_begin_object(json, "change");
	for (enum hs_metric metric = 0; metric < HS_HEAP_METRICS; metric++)
		HS_JSON_COLUMN(json, hs_metric_names[metric], row, &diff->changes,
		               hs_change_in(row->figures, metric));
	hs_json_end_object(json);
	hs_json_end_object(json);
	hs_vector_free(&placed);
}

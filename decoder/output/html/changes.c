#include "decoder/output/html/changes.h"

#include "decoder/output/html/columns.h"

struct placed_change {
	uint32_t node;
	const struct hs_figures *figures; /* By side. */
};

typedef HS_VECTOR(struct placed_change) placed_changes;

static uint32_t gone_node(struct hs_stack_source *source, const struct hs_profile *old,
                          const struct hs_profile_site *site, bool is_folded)
{
	HS_VECTOR(struct hs_frame) frames = { 0 };
	struct hs_frame frame = { 0 };
	struct hs_frame_cursor at = site->start;

	if (is_folded) {
		hs_profile_next_frame(old, &at, &frame);
		return hs_stack_table_add_folded(source, &frame);
	}
	if (!old->is_saved)
		return hs_stack_table_add(source, site->stack);

	while (hs_profile_next_frame(old, &at, &frame))
		hs_vector_push(&frames, frame);
	uint32_t node = hs_stack_table_add_frames(source, frames.items, frames.count);
	hs_vector_free(&frames);
	return node;
}

static int compare_nodes(const void *a, const void *b)
{
	return hs_compare_u64(((const struct placed_change *)a)->node,
	                      ((const struct placed_change *)b)->node);
}

static placed_changes place(struct hs_diff *diff, struct hs_site_table *sites, size_t most_stacks,
                            size_t *folded_count)
{
	const struct hs_profile *old = diff->profile[HS_OLD];
	const struct hs_stack_style style = { .names = old->names,
		                              .full_names = sites->source.style->full_names };
	struct hs_stack_source source = { .table = sites->source.table, .style = &style };
	placed_changes placed = { 0 };
	size_t gone_count = 0;

	hs_diff_sort(diff, HS_METRIC_BYTES, HS_LARGEST_CHANGE_FIRST);
	hs_vector_for_each(change, &diff->changes) {
		const struct hs_profile_site *now = change->site[HS_NEW];
		bool is_folded = !now && most_stacks && ++gone_count > most_stacks;
		*folded_count += is_folded;
		hs_vector_push(&placed,
		               { now ? hs_site_table_node(sites, now->stack)
		                     : gone_node(&source, old, change->site[HS_OLD], is_folded),
		                 change->figures });
	}
	hs_stack_source_free(&source);
	hs_vector_sort(&placed, compare_nodes);
	return placed;
}

void hs_page_add_changes(struct hs_page *page, struct hs_diff *diff, struct hs_site_table *sites,
                         size_t most_stacks)
{
	size_t folded_count = 0;
	placed_changes placed = place(diff, sites, most_stacks, &folded_count);
	struct hs_json *json = hs_page_section(page, "baseline");

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "path", diff->profile[HS_OLD]->path);
	hs_json_bool(json, "sampled", diff->profile[HS_OLD]->is_sampled);
	hs_json_uint(json, "folded_stack_count", folded_count);
	HS_JSON_COLUMN(json, "node_step", row, &placed,
	               row->node - (row == placed.items ? 0 : row[-1].node));

	hs_json_begin_object(json, "now");
	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++)
		HS_JSON_COLUMN(json, hs_metric_names[metric], row, &placed,
		               hs_figures_value(&row->figures[HS_NEW], metric));
	hs_json_end_object(json);

	hs_json_begin_object(json, "change");
	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++)
		HS_JSON_COLUMN(json, hs_metric_names[metric], row, &placed,
		               hs_change_in(row->figures, metric));
	hs_json_end_object(json);
	hs_json_end_object(json);
	hs_vector_free(&placed);
}

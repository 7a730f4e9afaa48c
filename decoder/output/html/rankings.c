#include "decoder/output/html/rankings.h"

#include "decoder/base/units.h"
#include "decoder/profile/ranking.h"

enum {
	MOST_ROWS = 30
};

static void write_growing(struct hs_json *json, const struct hs_growth *growth,
                          const struct hs_growing_site *site, struct hs_stack_table *stacks)
{
	hs_json_begin_object(json, NULL);
	hs_json_uint(json, "kind", site->kind);
	hs_json_uint(json, "trend", site->trend);
	hs_json_string(json, "rate", hs_rate_text(site->bytes_per_second).text);
	hs_json_uint(json, "grown_bytes", site->grown_bytes);
	hs_json_uint(json, "live_bytes", site->live.bytes);
	hs_json_uint(json, "freed_us", site->freed_us);
	hs_json_begin_array(json, "floors");
	for (size_t i = 0; i < growth->slice_count; i++)
		hs_json_uint(json, NULL, site->floors[i]);
	hs_json_end_array(json);
	hs_stack_table_write_row(json, stacks, &site->shares);
	hs_json_end_object(json);
}

void hs_page_write_growth(struct hs_json *json, const struct hs_overview *overview,
                          struct hs_stack_table *stacks)
{
	size_t counts[HS_TREND_COUNT] = { 0 };
	hs_json_begin_object(json, NULL);
	hs_json_bool(json, "can_tell", hs_growth_can_tell(&overview->growth));
	hs_json_begin_array(json, "rows");
	hs_vector_for_each(site, &overview->growing) {
		if (counts[site->trend]++ < MOST_ROWS)
			write_growing(json, &overview->growth, site, stacks);
	}
	hs_json_end_array(json);
	hs_json_begin_array(json, "counts");
	for (size_t i = 0; i < HS_TREND_COUNT; i++)
		hs_json_uint(json, NULL, counts[i]);
	hs_json_end_array(json);
	hs_json_end_object(json);
}

static void write_ranking(struct hs_json *json, const char *title, const struct hs_sites *sites,
                          enum hs_metric metric, struct hs_stack_table *stacks)
{
	hs_auto_ranking struct hs_ranking ranking =
		hs_rank(&sites->list, stacks->style.stacks, metric, false);
	if (!ranking.rows.count)
		return;
	hs_json_begin_object(json, NULL);
	hs_json_string(json, "title", title);
	hs_json_uint(json, "bytes", hs_figures_value(&sites->total, metric));
	hs_json_uint(json, "row_count", ranking.rows.count);
	hs_json_begin_array(json, "rows");
	for (size_t i = 0; i < HS_MIN(ranking.rows.count, MOST_ROWS); i++) {
		const struct hs_ranked_row *row = &ranking.rows.items[i];
		hs_shares shares = hs_row_shares(row, metric);
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, "bytes", hs_figures_value(&row->figures, metric));
		hs_stack_table_write_row(json, stacks, &shares);
		hs_json_end_object(json);
		hs_vector_free(&shares);
	}
	hs_json_end_array(json);
	hs_json_end_object(json);
}

void hs_page_write_beside_heap(struct hs_json *json, const struct hs_report *report,
                               struct hs_stack_table *stacks)
{
	hs_json_begin_array(json, NULL);
	write_ranking(json, "Inherited, and still held", &report->inherited, HS_METRIC_LIVE,
	              stacks);
	write_ranking(json, "Pools, at their peak", &report->pools, HS_METRIC_PEAK, stacks);
	write_ranking(json, "Anonymous mappings, at their peak", &report->anonymous_mappings,
	              HS_METRIC_PEAK, stacks);
	write_ranking(json, "File mappings, at their peak", &report->file_mappings, HS_METRIC_PEAK,
	              stacks);
	hs_json_end_array(json);
}

#include "decoder/output/growth.h"

#include "decoder/output/json/stack.h"
#include "decoder/output/text/chart.h"
#include "decoder/output/text/ranking.h"

enum {
	FIGURE_COLUMNS = 15,
	INDENT = FIGURE_COLUMNS + 2,
};

static const struct {
	const char *name;
	const char *heading;
	size_t default_top;
} trends[HS_TREND_COUNT] = {
	[HS_TREND_STEADY] = { "steady", "Growing steadily", 10 },
	[HS_TREND_UNEVEN] = { "uneven", "Grew lately, but not steadily", 3 },
	[HS_TREND_LEVELLED] = { "levelled", "Grew early, then levelled off", 3 },
};

static const struct {
	const char *name;
	const char *where;
} kinds[] = {
	[HS_GROWTH_HEAP] = { "heap", "" },
	[HS_GROWTH_POOL] = { "pool", " of a pool" },
	[HS_GROWTH_MAPPING] = { "mapping", " of mappings" },
	[HS_GROWTH_RSS] = { "rss", "" },
};

void hs_print_growing_row(const struct hs_printer *out, const struct hs_stack_style *style,
                          const struct hs_growing_site *site, size_t used)
{
	if (site->kind != HS_GROWTH_RSS) {
		hs_print_callers(out, style, &site->shares, used);
		return;
	}
	hs_print_fitted(out, HS_STYLE_NAME, "RSS that no block or mapping explains",
	                hs_printer_room(out, used));
	hs_print_styled(out, HS_STYLE_DIM, "\n%*sfor its parts: heapscribe map\n", (int)used, "");
}

static void print_history(const struct hs_printer *out, const struct hs_growth_view *view,
                          const struct hs_growing_site *site)
{
	size_t count = view->growth->slice_count;
	uint64_t levels[HS_GROWTH_AGES];
	for (size_t i = 0; i + 1 < HS_GROWTH_AGES; i++)
		levels[i] = site->floors[i * count / (HS_GROWTH_AGES - 1)];
	levels[HS_GROWTH_AGES - 1] = site->live.bytes;

	hs_print_styled(out, HS_STYLE_DIM, "%*s  ", FIGURE_COLUMNS, "held");
	hs_print_sparkline(out, levels, HS_GROWTH_AGES);
	hs_print(out, "  now %s", HS_SIZE(site->live.bytes));
	if (hs_margin(site->live_variance) && site->live.bytes)
		hs_print(out, " %s",
		         hs_margin_text(site->live.bytes, hs_margin(site->live_variance)).text);
	if (site->kind <= HS_GROWTH_POOL)
		hs_print(out, " in %s", HS_COUNTED(site->live.blocks, "block"));
	hs_print(out, "%s", kinds[site->kind].where);
	if (site->trend == HS_TREND_STEADY && site->since_us > view->growth->from_us)
		hs_print(out, "; steady from %s", HS_DURATION(site->since_us));
	if (site->freed_us)
		hs_print(out, "; freed only by the shutdown, after %s",
		         HS_DURATION(site->freed_us));
	hs_print(out, "\n");
}

static bool has_ages(const struct hs_growing_site *site)
{
	return site->kind == HS_GROWTH_HEAP && site->live.blocks;
}

/* The oldest are on the left, under the time at which they were allocated. */
static void print_ages(const struct hs_printer *out, const struct hs_growing_site *site)
{
	uint64_t bytes[HS_GROWTH_AGES];
	for (size_t i = 0; i < HS_GROWTH_AGES; i++)
		bytes[i] = site->ages[HS_GROWTH_AGES - 1 - i].bytes;

	hs_print_styled(out, HS_STYLE_DIM, "%*s  ", FIGURE_COLUMNS, "ages");
	hs_print_sparkline(out, bytes, HS_GROWTH_AGES);
	hs_print(out, "  oldest %s, youngest %s\n", HS_DURATION(site->oldest_us),
	         HS_DURATION(site->youngest_us));
}

static void print_site(const struct hs_printer *out, const struct hs_growth_view *view,
                       const struct hs_growing_site *site)
{
	const struct hs_short_text figure =
		site->trend == HS_TREND_STEADY ? hs_rate_text(site->bytes_per_second)
					       : hs_size_change_text((int64_t)site->grown_bytes);

	hs_print_styled(out, HS_STYLE_FIGURE, "%*s  ", FIGURE_COLUMNS, figure.text);
	hs_print_growing_row(out, &view->input->style, site, INDENT);
	if (hs_growth_can_tell(view->growth))
		print_history(out, view, site);
	if (has_ages(site))
		print_ages(out, site);
}

static void print_trend(const struct hs_printer *out, const struct hs_growth_view *view,
                        enum hs_trend trend)
{
	size_t top = view->top ? view->top : trends[trend].default_top;
	size_t count = 0;

	hs_vector_for_each(site, view->sites) {
		if (site->trend != trend || count++ >= top)
			continue;
		if (count > 1)
			hs_print(out, "\n");
		else
			hs_print_heading(out, "%s",
			                 hs_growth_can_tell(view->growth) ? trends[trend].heading
			                                                  : "Grew");
		print_site(out, view, site);
	}
	if (count > top)
		hs_print_styled(out, HS_STYLE_DIM, "\n%*sand %s; --top 0 shows all\n", INDENT, "",
		                hs_more_rows_text(&view->input->style, count - top).text);
}

void hs_print_growth(const struct hs_printer *out, const struct hs_growth_view *view)
{
	if (!hs_growth_can_tell(view->growth))
		hs_print(out, "\n%s is too short a time to tell a trend.\n",
		         HS_DURATION(view->now_us - view->growth->from_us));
	else if (!view->sites->count || view->sites->items[0].trend != HS_TREND_STEADY)
		hs_print(out, "\nNo stack is growing steadily.\n");
	for (enum hs_trend trend = 0; trend < HS_TREND_COUNT; trend++)
		print_trend(out, view, trend);
}

static void write_ages(struct hs_json *json, const struct hs_growing_site *site)
{
	hs_json_uint_or_null(json, "youngest_us", site->youngest_us, has_ages(site));
	hs_json_uint_or_null(json, "oldest_us", site->oldest_us, has_ages(site));
	hs_json_begin_array(json, "bytes_by_age");
	for (size_t i = 0; i < HS_GROWTH_AGES; i++)
		hs_json_uint(json, NULL, site->ages[i].bytes);
	hs_json_end_array(json);
}

static void write_site(struct hs_json *json, const char *key, const struct hs_growth_view *view,
                       const struct hs_growing_site *site)
{
	bool can_tell = hs_growth_can_tell(view->growth);

	hs_json_begin_object(json, key);
	hs_json_string(json, "kind", kinds[site->kind].name);
	hs_json_string(json, "trend", can_tell ? trends[site->trend].name : NULL);
	if (can_tell)
		hs_json_double(json, "bytes_per_second", site->bytes_per_second);
	else
		hs_json_null(json, "bytes_per_second");
	hs_json_uint(json, "since_us", site->since_us);
	hs_json_uint_or_null(json, "freed_us", site->freed_us, site->freed_us);
	hs_json_uint(json, "grown_bytes", site->grown_bytes);
	hs_json_uint(json, "live_bytes", site->live.bytes);
	hs_json_uint(json, "live_blocks", site->live.blocks);
	if (view->input->process->sample_bytes) {
		hs_json_begin_object(json, "margins");
		hs_json_uint(json, "live_bytes", hs_margin(site->live_variance));
		hs_json_end_object(json);
	}
	hs_json_begin_array(json, "floors");
	for (size_t i = 0; i < view->growth->slice_count; i++)
		hs_json_uint(json, NULL, site->floors[i]);
	hs_json_end_array(json);
	write_ages(json, site);
	hs_json_row_members(json, view->input->stacks, &site->shares);
	hs_json_end_object(json);
}

void hs_json_growth_members(struct hs_json *json, const struct hs_growth_view *view)
{
	hs_json_uint(json, "slice_us", hs_growth_slice_us(view->growth));
	hs_json_uint(json, "age_step_us", hs_growth_age_step_us(view->now_us));
	hs_json_begin_array(json, "sites");
	const struct hs_growing_site *rss = NULL;
	size_t count = 0;
	hs_vector_for_each(site, view->sites) {
		if (site->kind == HS_GROWTH_RSS)
			rss = site;
		else if (!view->top || count++ < view->top)
			write_site(json, NULL, view, site);
	}
	hs_json_end_array(json);
	if (rss)
		write_site(json, "unexplained_rss", view, rss);
	else
		hs_json_null(json, "unexplained_rss");
}

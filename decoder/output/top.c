#include "decoder/output/top.h"

#include <math.h>

#include "decoder/output/growth.h"
#include "decoder/output/preamble.h"
#include "decoder/output/text/chart.h"

enum {
	LABEL_COLUMNS = 12,
	RATE_COLUMNS = 15,
	WIDE_COLUMNS = 56, /* A narrower screen would cut figures short. */
	DEFAULT_DEPTH = 3,
	ROWS_PER_CHART_LINE = 7,
	PLAIN_CHART_LINES = 3,
};

static uint64_t whole_number(double value)
{
	return (uint64_t)HS_MIN(value + 0.5, 0x1p62);
}

static void print_level(const struct hs_printer *out, const char *label, uint64_t bytes,
                        uint64_t peak_bytes)
{
	hs_print(out, "%-*s", LABEL_COLUMNS, label);
	hs_print_styled(out, HS_STYLE_FIGURE, "%*s", HS_SIZE_COLUMNS, HS_SIZE(bytes));
	hs_print(out, "    peak %*s", HS_SIZE_COLUMNS, HS_SIZE(peak_bytes));
}

static void print_figures(const struct hs_printer *out, const struct hs_watch *watch)
{
	const struct hs_levels *highest = &watch->timeline->highest;
	int64_t change = (int64_t)whole_number(fabs(watch->heap_bytes_per_second));

	print_level(out, "heap", watch->levels.heap_bytes, highest->heap_bytes);
	if (change && out->width >= WIDE_COLUMNS)
		hs_print(out, "    %s/s",
		         HS_SIZE_CHANGE(watch->heap_bytes_per_second < 0 ? -change : change));
	hs_print(out, "\n");
	if (highest->mapped_bytes) {
		print_level(out, "mapped", watch->levels.mapped_bytes, highest->mapped_bytes);
		hs_print(out, "\n");
	}
	print_level(out, "RSS", watch->levels.rss_bytes, highest->rss_bytes);
	hs_print(out, "\n%-*s", LABEL_COLUMNS, "allocating");
	hs_print_styled(out, HS_STYLE_FIGURE, "%*s/s", HS_SIZE_COLUMNS,
	                HS_SIZE(whole_number(watch->allocated_bytes_per_second)));
	if (out->width >= WIDE_COLUMNS)
		hs_print(out, "  in %s a second",
		         HS_COUNTED(whole_number(watch->allocations_per_second), "block"));
	hs_print(out, "\n");
}

static void print_heap_chart(const struct hs_printer *out, const struct hs_timeline *timeline,
                             size_t height)
{
	size_t width = out->width - LABEL_COLUMNS - 1;
	hs_timeline_points points = hs_timeline_resample(timeline, HS_AXIS_TIME, width);
	hs_auto_free uint64_t *values = hs_alloc(width, sizeof(*values));
	for (size_t column = 0; column < width; column++)
		values[column] = points.items[column * points.count / width].highest.heap_bytes;
	hs_vector_free(&points);

	hs_print(out, "\n");
	for (size_t row = height; row--;) {
		hs_print_styled(out, HS_STYLE_DIM, "%-*s", LABEL_COLUMNS,
		                row + 1 == height ? "heap so far" : "");
		hs_print_chart_row(out, values, width, timeline->highest.heap_bytes, row, height);
		hs_print(out, "\n");
	}
}

static void print_site(const struct hs_printer *out, const struct hs_stack_style *style,
                       const struct hs_growth *growth, const struct hs_growing_site *site)
{
	if (site->trend == HS_TREND_STEADY)
		hs_print_styled(out, HS_STYLE_WARNING, "%*s", RATE_COLUMNS,
		                hs_rate_text(site->bytes_per_second).text);
	else
		hs_print_styled(out, HS_STYLE_DIM, "%*s", RATE_COLUMNS,
		                !hs_growth_can_tell(growth)      ? ""
		                : site->trend == HS_TREND_UNEVEN ? "uneven"
		                                                 : "levelled");
	size_t used = hs_print_styled(out, HS_STYLE_FIGURE, "  %*s  ", HS_SIZE_COLUMNS,
	                              HS_SIZE(site->live.bytes));
	hs_print_growing_row(out, style, site, RATE_COLUMNS + used);
}

static void print_sites(const struct hs_printer *out, const struct hs_top_view *view)
{
	const struct hs_watch *watch = view->watch;
	struct hs_stack_style style = view->input->style;
	style.depth = style.depth ? style.depth : DEFAULT_DEPTH;

	if (!watch->sites.count) {
		hs_print(out, "\nNo stack holds a block.\n");
		return;
	}
	hs_print_heading(out, "%*s  %*s  %s", RATE_COLUMNS, "growth", HS_SIZE_COLUMNS, "live",
	                 hs_row_noun(style.stacks));
	for (size_t i = 0; i < HS_MIN(watch->sites.count, view->most_sites); i++)
		print_site(out, &style, &watch->growth, &watch->sites.items[i]);
}

void hs_print_top(const struct hs_printer *out, const struct hs_top_view *view)
{
	hs_print_process(out, view->input, view->watch->now_us);
	if (view->input->replay->paused) {
		hs_print_styled(out, HS_STYLE_WARNING, "Paused: new blocks are not counted.");
		hs_print(out, "\n");
	}
	hs_print(out, "\n");
	print_figures(out, view->watch);

	size_t height = view->rows ? view->rows / ROWS_PER_CHART_LINE : PLAIN_CHART_LINES;
	if (height && view->watch->timeline->highest.heap_bytes)
		print_heap_chart(out, view->watch->timeline, height);
	print_sites(out, view);
}

void hs_json_top(struct hs_json *json, const struct hs_top_view *view)
{
	const struct hs_replay *replay = view->input->replay;
	const struct hs_watch *watch = view->watch;

	hs_json_begin_document(json);
	hs_json_process_members(json, view->input);
	hs_json_bool(json, "paused", replay->totals.pauses != 0);
	hs_json_bool(json, "paused_now", replay->paused);
	hs_json_uint(json, "duration_us", watch->now_us);
	hs_json_uint(json, "interval_us", watch->interval_us);

	hs_json_begin_object(json, "totals");
	hs_json_uint(json, "allocations", watch->allocated.blocks);
	hs_json_uint(json, "allocated_bytes", watch->allocated.bytes);
	hs_json_uint(json, "live_bytes", watch->levels.heap_bytes);
	hs_json_uint(json, "peak_bytes", watch->timeline->highest.heap_bytes);
	hs_json_uint(json, "mapped_bytes", watch->levels.mapped_bytes);
	hs_json_uint_or_null(json, "rss_bytes", watch->levels.rss_bytes,
	                     watch->levels.rss_bytes != 0);
	hs_json_end_object(json);

	hs_json_begin_object(json, "per_second");
	hs_json_double(json, "allocations", watch->allocations_per_second);
	hs_json_double(json, "allocated_bytes", watch->allocated_bytes_per_second);
	hs_json_double(json, "live_bytes", watch->heap_bytes_per_second);
	hs_json_end_object(json);

	hs_json_growth_members(json,
	                       &(struct hs_growth_view){ view->input, &watch->growth, &watch->sites,
	                                                 watch->now_us, view->most_sites });
	hs_json_end_document(json);
}

#include "decoder/output/diff.h"

#include "decoder/output/json/stack.h"
#include "decoder/output/preamble.h"
#include "decoder/output/text/ranking.h"

enum {
	FIGURE_COLUMNS = 13,
	INDENT = FIGURE_COLUMNS + 2,
};

static const struct {
	const char *title;
	const char *member;
} metrics[HS_METRIC_COUNT] = {
	[HS_METRIC_PEAK] = { "Peak", "peak_bytes" },
	[HS_METRIC_LIVE] = { "Still live", "live_bytes" },
	[HS_METRIC_ALLOCATIONS] = { "Allocations", "allocations" },
	[HS_METRIC_BYTES] = { "Allocated", "allocated_bytes" },
	[HS_METRIC_TEMPORARY] = { "Temporary", "temporary" },
	[HS_METRIC_MAPPED] = { "Mapped", "mapped_bytes" },
	[HS_METRIC_LOST] = { "Lost", "lost_bytes" },
	[HS_METRIC_RSS] = { "Peak RSS", "rss_bytes" },
};

const char *hs_metric_title(enum hs_metric metric)
{
	return metrics[metric].title;
}

const char *hs_metric_member(enum hs_metric metric)
{
	return metrics[metric].member;
}

struct hs_short_text hs_metric_text(enum hs_metric metric, uint64_t value)
{
	return hs_metric_is_bytes(metric) ? hs_size_text(value) : hs_count_text(value);
}

static struct hs_short_text value_text(const struct hs_figures *figures, enum hs_metric metric)
{
	return hs_metric_text(metric, hs_figures_value(figures, metric));
}

static void print_change(const struct hs_printer *out, enum hs_metric metric, int64_t change)
{
	hs_auto_free char *text = hs_format("%s%s",
	                                    change > 0 ? "+"
	                                    : change   ? "-"
	                                               : "",
	                                    hs_metric_text(metric, (uint64_t)llabs(change)).text);
	hs_print_styled(out,
	                change > 0 ? HS_STYLE_BAD
	                : change   ? HS_STYLE_GOOD
	                           : HS_STYLE_DIM,
	                "%*s", FIGURE_COLUMNS, change ? text : "same");
}

static void print_margin(const struct hs_printer *out, const struct hs_figures figures[HS_SIDES],
                         enum hs_metric metric)
{
	uint64_t margin = hs_change_margin(figures, metric);
	if (margin)
		hs_print_styled(
			out, HS_STYLE_DIM, "  (+/-%s%s)", hs_metric_text(metric, margin).text,
			(uint64_t)llabs(hs_change_in(figures, metric)) <= margin ? ": may be chance"
										 : "");
}

/* The heap's metrics are always listed, and the others where a side has any. */
static bool is_of_interest(const struct hs_diff *diff, enum hs_metric metric)
{
	return metric < HS_HEAP_METRICS ||
	       (hs_diff_knows(diff, metric) &&
	        (metric != HS_METRIC_MAPPED || diff->profile[HS_OLD]->total.mapped_bytes ||
	         diff->profile[HS_NEW]->total.mapped_bytes));
}

static void print_totals(const struct hs_printer *out, const struct hs_diff *diff)
{
	const struct hs_figures totals[] = { diff->profile[HS_OLD]->total,
		                             diff->profile[HS_NEW]->total };

	hs_print_styled(out, HS_STYLE_DIM, "\n%13s %13s %13s %13s\n", "", "old", "new", "change");
	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++) {
		if (!hs_diff_knows(diff, metric) || !is_of_interest(diff, metric))
			continue;
		int64_t change = hs_change_in(totals, metric);
		uint64_t old = hs_figures_value(&totals[HS_OLD], metric);
		hs_print(out, "  %-11s %13s %13s ", metrics[metric].title,
		         value_text(&totals[HS_OLD], metric).text,
		         value_text(&totals[HS_NEW], metric).text);
		print_change(out, metric, change);
		if (change && old)
			hs_print(out, "  %s", HS_PERCENT((uint64_t)llabs(change), old));
		print_margin(out, totals, metric);
		hs_print(out, "\n");
	}
}

static void print_site(const struct hs_printer *out, const struct hs_diff *diff,
                       const struct hs_change *change, const struct hs_diff_view *view)
{
	enum hs_side side = hs_change_side(change);

	print_change(out, view->metric, hs_change_in(change->figures, view->metric));
	hs_print(out, "  ");
	hs_shares shares = hs_change_shares(diff, change, view->metric);
	hs_print_callers(out, view->style, &shares, INDENT);
	hs_vector_free(&shares);
	if (!diff->profile[HS_OLD]->path)
		return;

	hs_print(out, "%*s", INDENT, "");
	if (change->site[HS_OLD] && change->site[HS_NEW])
		hs_print_styled(out, HS_STYLE_DIM, "from %s to %s%s",
		                value_text(&change->figures[HS_OLD], view->metric).text,
		                value_text(&change->figures[HS_NEW], view->metric).text,
		                change->is_ambiguous ? ", over several lines of these functions"
		                                     : "");
	else
		hs_print_styled(out, HS_STYLE_DIM,
		                side == HS_NEW ? "a new %s" : "a %s that is gone",
		                hs_row_noun(view->style->stacks));
	print_margin(out, change->figures, view->metric);
	hs_print(out, "\n");
}

static bool is_shown(const struct hs_change *change, enum hs_metric metric,
                     enum hs_diff_order order)
{
	int64_t by = hs_change_in(change->figures, metric);
	return order == HS_LARGEST_RISE_FIRST ? by > 0 : by != 0;
}

static bool has_changes(const struct hs_diff *diff, enum hs_metric metric)
{
	hs_vector_for_each(change, &diff->changes) {
		if (is_shown(change, metric, HS_LARGEST_CHANGE_FIRST))
			return hs_diff_knows(diff, metric);
	}
	return false;
}

void hs_print_changes(const struct hs_printer *out, struct hs_diff *diff,
                      const struct hs_diff_view *view)
{
	size_t count = 0;

	hs_diff_sort(diff, view->metric, view->order);
	hs_vector_for_each(change, &diff->changes) {
		if (is_shown(change, view->metric, view->order) && count++ < view->top)
			print_site(out, diff, change, view);
	}
	if (count > view->top)
		hs_print_styled(out, HS_STYLE_DIM, "%*sand %s; --top 0 shows all\n", INDENT, "",
		                hs_more_rows_text(view->style, count - view->top).text);
}

static void write_figures(struct hs_json *json, const struct hs_diff *diff,
                          const struct hs_figures figures[HS_SIDES])
{
	for (enum hs_side side = 0; side < HS_SIDES; side++) {
		hs_json_begin_object(json, side == HS_OLD ? "old" : "new");
		for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++) {
			if (is_of_interest(diff, metric))
				hs_json_uint_or_null(json, metrics[metric].member,
				                     hs_figures_value(&figures[side], metric),
				                     hs_diff_knows(diff, metric));
		}
		hs_json_uint(json, "live_blocks", figures[side].live_blocks);
		hs_json_end_object(json);
	}

	hs_json_begin_object(json, "change");
	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++) {
		if (!is_of_interest(diff, metric))
			continue;
		if (hs_diff_knows(diff, metric))
			hs_json_int(json, metrics[metric].member, hs_change_in(figures, metric));
		else
			hs_json_null(json, metrics[metric].member);
	}
	hs_json_int(json, "live_blocks",
	            (int64_t)(figures[HS_NEW].live_blocks - figures[HS_OLD].live_blocks));
	hs_json_end_object(json);

	if (hs_diff_knows(diff, HS_METRIC_TEMPORARY))
		return;
	hs_json_begin_object(json, "margins");
	for (enum hs_metric metric = 0; metric < HS_METRIC_TEMPORARY; metric++)
		hs_json_uint(json, metrics[metric].member, hs_change_margin(figures, metric));
	hs_json_end_object(json);
}

static void write_totals(struct hs_json *json, const struct hs_diff *diff)
{
	const struct hs_figures totals[] = { diff->profile[HS_OLD]->total,
		                             diff->profile[HS_NEW]->total };
	hs_json_begin_object(json, "totals");
	write_figures(json, diff, totals);
	hs_json_end_object(json);
}

static void write_site(struct hs_json *json, const struct hs_diff *diff,
                       const struct hs_change *change, enum hs_metric metric)
{
	enum hs_side side = hs_change_side(change);

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "status",
	               side == HS_OLD         ? "removed"
	               : change->site[HS_OLD] ? "changed"
	                                      : "added");
	hs_json_bool(json, "ambiguous", change->is_ambiguous);
	write_figures(json, diff, change->figures);
	hs_shares shares = hs_change_shares(diff, change, metric);
	hs_json_row_members(json, diff->profile[side]->stacks, &shares);
	hs_vector_free(&shares);
	hs_json_end_object(json);
}

static bool is_listed(const struct hs_diff *diff, const struct hs_change *change,
                      const struct hs_diff_view *view)
{
	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++) {
		bool counts = metric == view->metric || view->order == HS_LARGEST_CHANGE_FIRST;
		if (counts && hs_diff_knows(diff, metric) && is_shown(change, metric, view->order))
			return true;
	}
	return false;
}

void hs_json_changes(struct hs_json *json, const char *key, struct hs_diff *diff,
                     const struct hs_diff_view *view)
{
	size_t count = 0;

	hs_diff_sort(diff, view->metric, view->order);
	hs_json_begin_array(json, key);
	hs_vector_for_each(change, &diff->changes) {
		if (is_listed(diff, change, view) && count++ < view->top)
			write_site(json, diff, change, view->metric);
	}
	hs_json_end_array(json);
}

/* Has anything moved between the stacks of one row? */
static bool has_moved(const struct hs_diff *diff, enum hs_metric metric)
{
	hs_vector_for_each(row, &diff->changes) {
		hs_vector_for_each(part, &row->parts) {
			if (hs_change_in(part->figures, metric) ||
			    hs_change_in(part->figures, HS_METRIC_ALLOCATIONS))
				return true;
		}
	}
	return false;
}

/* Without the other side's caveats. */
static struct hs_input side_of(const struct hs_input *input, enum hs_side side)
{
	struct hs_input alone = side == HS_OLD && input->baseline ? *input->baseline : *input;
	alone.baseline = NULL;
	return alone;
}

void hs_print_diff(const struct hs_printer *out, const struct hs_input *input, struct hs_diff *diff,
                   struct hs_diff_view view)
{
	for (enum hs_side side = input->baseline ? HS_OLD : HS_NEW; side < HS_SIDES; side++) {
		const struct hs_input alone = side_of(input, side);
		if (input->baseline)
			hs_print(out, side == HS_OLD ? "Old: %s\n" : "\nNew: %s\n", alone.path);
		hs_print_preamble(out, &alone);
	}
	print_totals(out, diff);

	const bool has_by = input->query->options->has_by;
	const enum hs_metric first = view.metric;
	const char *noun = hs_row_noun(input->stacks);
	bool has_any = false;
	for (; view.metric < HS_METRIC_COUNT; view.metric++) {
		const bool is_ranked = has_by ? view.metric == first
		                              : view.metric <= HS_METRIC_ALLOCATIONS ||
		                                        view.metric == HS_METRIC_MAPPED;
		if (!is_ranked || !has_changes(diff, view.metric))
			continue;
		hs_print_heading(out, "%s: the %ss that changed most", hs_metric_title(view.metric),
		                 noun);
		hs_print_changes(out, diff, &view);
		has_any = true;
	}
	if (!has_any)
		hs_print(out, "\nNo %s differs by the measures that are ranked.\n",
		         has_moved(diff, first) ? noun : "stack");
}

void hs_json_diff(struct hs_json *json, const struct hs_input *input, struct hs_diff *diff,
                  struct hs_diff_view view)
{
	hs_json_begin_document(json);
	hs_json_caveats(json, "caveats", input);
	for (enum hs_side side = 0; side < HS_SIDES; side++) {
		const struct hs_input alone = side_of(input, side);
		hs_json_begin_object(json, side == HS_OLD ? "old" : "new");
		hs_json_preamble_members(json, &alone);
		hs_json_end_object(json);
	}
	write_totals(json, diff);
	hs_json_changes(json, "sites", diff, &view);
	hs_json_end_document(json);
}

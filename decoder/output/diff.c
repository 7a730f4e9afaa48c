#include "decoder/output/diff.h"

#include "decoder/output/stack_json.h"

enum {
	FIGURE_COLUMNS = 13,
	INDENT = FIGURE_COLUMNS + 2,
	SAVED_DEPTH = 8,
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

void hs_print_diff_totals(const struct hs_printer *out, const struct hs_diff *diff)
{
	const struct hs_figures totals[] = { diff->profile[HS_OLD]->total,
		                             diff->profile[HS_NEW]->total };

	hs_print_styled(out, HS_STYLE_DIM, "\n%13s %13s %13s %13s\n", "", "old", "new", "change");
	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++) {
		if (!hs_diff_knows(diff, metric))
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

static void print_stack(const struct hs_printer *out, struct hs_stack_style style,
                        const struct hs_profile *profile, const struct hs_profile_site *site)
{
	style.names = profile->names;
	if (!profile->is_saved) {
		hs_print_stack(out, &style, site->stack, INDENT);
		hs_print_runtime_note(out, style.names, site->stack, INDENT);
		return;
	}

	size_t depth = style.depth ? style.depth : SAVED_DEPTH;
	struct hs_frame_cursor at = site->start;
	struct hs_frame frame = { 0 };
	for (size_t i = 0; i < depth && (hs_profile_next_frame(profile, &at, &frame) || !i); i++) {
		hs_print(out, "%*s", i ? INDENT : 0, "");
		hs_print_frame(out, &style, &frame, i ? HS_STYLE_PLAIN : HS_STYLE_NAME, INDENT);
		hs_print(out, "\n");
		if (frame.function && strcmp(frame.function, "main") == 0)
			break;
	}
}

static void print_site(const struct hs_printer *out, const struct hs_diff *diff,
                       const struct hs_change *change, const struct hs_diff_view *view)
{
	enum hs_side side = hs_change_side(change);
	const struct hs_profile *profile = diff->profile[side];

	print_change(out, view->metric, hs_change_in(change->figures, view->metric));
	hs_print(out, "  ");
	print_stack(out, *view->style, profile, change->site[side]);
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
		hs_print_styled(out, HS_STYLE_DIM, "%s",
		                side == HS_NEW ? "a new stack" : "a stack that is gone");
	print_margin(out, change->figures, view->metric);
	hs_print(out, "\n");
}

static bool is_shown(const struct hs_change *change, enum hs_metric metric,
                     enum hs_diff_order order)
{
	int64_t by = hs_change_in(change->figures, metric);
	return order == HS_LARGEST_RISE_FIRST ? by > 0 : by != 0;
}

bool hs_diff_has_changes(const struct hs_diff *diff, enum hs_metric metric)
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
		                HS_COUNTED(count - view->top, "more stack"));
}

static void write_figures(struct hs_json *json, const struct hs_diff *diff,
                          const struct hs_figures figures[HS_SIDES])
{
	for (enum hs_side side = 0; side < HS_SIDES; side++) {
		hs_json_begin_object(json, side == HS_OLD ? "old" : "new");
		for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++)
			hs_json_uint_or_null(json, metrics[metric].member,
			                     hs_figures_value(&figures[side], metric),
			                     hs_diff_knows(diff, metric));
		hs_json_uint(json, "live_blocks", figures[side].live_blocks);
		hs_json_end_object(json);
	}

	hs_json_begin_object(json, "change");
	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++) {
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

void hs_json_diff_totals(struct hs_json *json, const struct hs_diff *diff)
{
	const struct hs_figures totals[] = { diff->profile[HS_OLD]->total,
		                             diff->profile[HS_NEW]->total };
	hs_json_begin_object(json, "totals");
	write_figures(json, diff, totals);
	hs_json_end_object(json);
}

static void write_site(struct hs_json *json, const struct hs_diff *diff,
                       const struct hs_change *change)
{
	enum hs_side side = hs_change_side(change);
	struct hs_frame_cursor at = change->site[side]->start;
	struct hs_frame frame;

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "status",
	               side == HS_OLD         ? "removed"
	               : change->site[HS_OLD] ? "changed"
	                                      : "added");
	hs_json_bool(json, "ambiguous", change->is_ambiguous);
	write_figures(json, diff, change->figures);
	hs_json_begin_array(json, "stack");
	while (hs_profile_next_frame(diff->profile[side], &at, &frame))
		hs_json_frame(json, NULL, &frame);
	hs_json_end_array(json);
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
			write_site(json, diff, change);
	}
	hs_json_end_array(json);
}

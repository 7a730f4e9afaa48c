#include "decoder/output/check.h"
#include "decoder/output/report/report.h"
#include "decoder/output/text/ranking.h"

enum {
	VERDICT_COLUMNS = 9
};

static const struct {
	const char *name;
	const char *word;
	enum hs_style style;
} verdicts[] = {
	[HS_VERDICT_PASS] = { "pass", "ok", HS_STYLE_GOOD },
	[HS_VERDICT_FAIL] = { "fail", "FAILED", HS_STYLE_BAD },
	[HS_VERDICT_UNDECIDED] = { "undecided", "UNDECIDED", HS_STYLE_WARNING },
};

static const struct {
	const char *title;
	const char *member;
} others[HS_OTHER_FIGURES] = {
	[HS_FIGURE_MISUSE] = { "Misuse", "misuse" },
	[HS_FIGURE_MAPPED] = { "Mapped", "mapped_peak_bytes" },
	[HS_FIGURE_RSS] = { "Peak RSS", "peak_rss_bytes" },
};

static struct hs_diff *causes_of(struct hs_check *check, const struct hs_budget *budget)
{
	return budget->is_relative ? &check->from_baseline : &check->from_nothing;
}

static size_t print_verdict(const struct hs_printer *out, enum hs_verdict verdict)
{
	return hs_print_styled(out, verdicts[verdict].style, "  %-*s  ", VERDICT_COLUMNS,
	                       verdicts[verdict].word);
}

static void print_budget(const struct hs_printer *out, const struct hs_budget *budget,
                         const char *title)
{
	enum hs_metric metric = budget->metric;

	print_verdict(out, budget->verdict);
	hs_print(out, "%-11s %13s", title, hs_metric_text(metric, budget->value).text);
	if (budget->margin)
		hs_print(out, " +/-%s", hs_metric_text(metric, budget->margin).text);
	hs_print(out, "  limit %s", hs_metric_text(metric, budget->limit).text);
	if (budget->is_relative)
		hs_print(out, " (baseline %s)", hs_metric_text(metric, budget->baseline).text);
	if (budget->value > budget->limit)
		hs_print(out, ", over by %s",
		         hs_metric_text(metric, budget->value - budget->limit).text);
	hs_print(out, "\n");
}

void hs_print_check(const struct hs_printer *out, struct hs_check *check,
                    const struct hs_stack_style *style, size_t top)
{
	bool is_undecided = false;

	hs_print(out, "\n");
	hs_vector_for_each(problem, &check->problems)
		hs_print_wrapped(out, print_verdict(out, HS_VERDICT_FAIL), *problem);
	hs_vector_for_each(budget, &check->budgets) {
		print_budget(out, budget, hs_metric_title(budget->metric));
		is_undecided |= budget->verdict == HS_VERDICT_UNDECIDED;
	}

	if (check->has_leaks)
		print_budget(out, &check->lost, "Lost");
	for (size_t i = 0; i < HS_OTHER_FIGURES; i++) {
		if (check->has_other[i])
			print_budget(out, &check->others[i], others[i].title);
	}
	if (is_undecided)
		hs_print(out,
		         "\nA limit is within the margin of sampling. Record without --sample.\n");

	hs_vector_for_each(budget, &check->budgets) {
		if (budget->verdict != HS_VERDICT_FAIL)
			continue;
		const struct hs_diff_view view = { style, budget->metric, HS_LARGEST_RISE_FIRST,
			                           top };
		hs_print_heading(out, "%s: the %ss that %s", hs_metric_title(budget->metric),
		                 hs_row_noun(style->stacks),
		                 budget->is_relative ? "rose most" : "account for most");
		hs_print_changes(out, causes_of(check, budget), &view);
	}
	if (check->lost.verdict == HS_VERDICT_FAIL)
		hs_print_lost(out, &(struct hs_graph_view){ NULL, style, top }, &check->leaks);
	if (check->others[HS_FIGURE_MISUSE].verdict == HS_VERDICT_FAIL)
		hs_print_misuses(out, check->report,
		                 &(struct hs_report_view){ .style = style, .top = top });
	if (check->others[HS_FIGURE_MAPPED].verdict == HS_VERDICT_FAIL) {
		const struct hs_report *report = check->report;
		const bool is_files = report->file_mappings.total.peak_bytes >
		                      report->anonymous_mappings.total.peak_bytes;
		hs_print_heading(out, "%s mappings, at their peak",
		                 is_files ? "File" : "Anonymous");
		hs_print_ranking(out, &(struct hs_ranking_view){
					      style,
					      is_files ? &report->file_mappings.list
						       : &report->anonymous_mappings.list,
					      HS_METRIC_PEAK, top, .omits_blocks = true });
	}
	if (check->others[HS_FIGURE_RSS].verdict == HS_VERDICT_FAIL)
		hs_print(out, "\nFor what RSS is made of: heapscribe map --at peak\n");
}

static void begin_budget(struct hs_json *json, const struct hs_budget *budget, const char *figure)
{
	hs_json_begin_object(json, NULL);
	hs_json_string(json, "figure", figure);
	hs_json_string(json, "verdict", verdicts[budget->verdict].name);
	hs_json_uint(json, "value", budget->value);
	hs_json_uint(json, "margin", budget->margin);
	hs_json_uint(json, "limit", budget->limit);
	hs_json_uint_or_null(json, "baseline", budget->baseline, budget->is_relative);
}

void hs_json_check_members(struct hs_json *json, struct hs_check *check,
                           const struct hs_stack_style *style, size_t top)
{
	hs_json_bool(json, "passed", check->has_passed);
	hs_json_begin_array(json, "problems");
	hs_vector_for_each(problem, &check->problems)
		hs_json_string(json, NULL, *problem);
	hs_json_end_array(json);

	hs_json_begin_array(json, "checks");
	hs_vector_for_each(budget, &check->budgets) {
		struct hs_diff_view view = { style, budget->metric, HS_LARGEST_RISE_FIRST, top };
		if (budget->verdict == HS_VERDICT_PASS)
			view.top = 0;
		begin_budget(json, budget, hs_metric_member(budget->metric));
		hs_json_changes(json, "sites", causes_of(check, budget), &view);
		hs_json_end_object(json);
	}
	if (check->has_leaks) {

		const struct hs_graph_view view = { NULL, style,
			                            check->lost.verdict == HS_VERDICT_PASS ? 0
			                                                                   : top };
		begin_budget(json, &check->lost, "lost_bytes");
		hs_json_leak_sites(json, &view, &check->leaks,
		                   check->leaks.has_headless ? HS_INDIRECTLY_LOST
		                                             : HS_DEFINITELY_LOST);
		hs_json_leaked_ranges(json, &view, &check->leaks);
		hs_json_end_object(json);
	}
	for (size_t i = 0; i < HS_OTHER_FIGURES; i++) {
		if (!check->has_other[i])
			continue;
		begin_budget(json, &check->others[i], others[i].member);
		hs_json_raw(json, "sites", "[]");
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

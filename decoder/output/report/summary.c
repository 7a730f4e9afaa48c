/* decoder/output/report/summary.c: the top of a report, which is the answer in a few lines. */
#include <stdarg.h>

#include "decoder/output/preamble.h"
#include "decoder/output/report/report.h"
#include "decoder/stacks/runtime.h"

HS_PRINTF(4, 5)
static void print_row(const struct hs_printer *out, const char *label, const char *figure,
                      const char *format, ...)
{
	char remark[256];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(remark, sizeof(remark), format, arguments);
	va_end(arguments);

	size_t used = hs_print(out, "  %-12s", label);
	used += hs_print_styled(out, HS_STYLE_FIGURE, "%12s", figure);
	hs_print_wrapped(out, used + hs_print(out, "  "), remark);
}

/* "+/-3.1%, " in a sampled trace, and otherwise nothing. */
static struct hs_short_text margin_prefix(const struct hs_report *report, enum hs_metric metric)
{
	const struct hs_figures *total = &report->heap.total;
	struct hs_short_text prefix = { "" };

	if (report->input->process->sample_bytes)
		snprintf(prefix.text, sizeof(prefix.text), "%.20s, ",
		         hs_margin_text(hs_figures_value(total, metric),
		                        hs_margin(hs_figures_variance(total, metric)))
		                 .text);
	return prefix;
}

static void print_live(const struct hs_printer *out, const struct hs_report *report)
{
	const struct hs_figures *total = &report->heap.total;
	uint64_t runtime_bytes = 0;
	hs_vector_for_each(site, &report->heap.list) {
		if (site->figures.live_bytes &&
		    hs_runtime_label(report->input->stacks, site->stack))
			runtime_bytes += site->figures.live_bytes;
	}

	hs_auto_free char *runtime = runtime_bytes ? hs_format("; %s of it is the runtime's own",
	                                                       runtime_bytes == total->live_bytes
	                                                               ? "all"
	                                                               : HS_SIZE(runtime_bytes))
	                                           : hs_strdup("");
	print_row(out, "still live", HS_SIZE(total->live_bytes), "%sin %s%s%s",
	          margin_prefix(report, HS_METRIC_LIVE).text,
	          HS_COUNTED(total->live_blocks, "block"),
	          report->input->paths.count && report->input->replay->ended
	                  ? ", as each process ended"
	                  : "",
	          runtime);
	if (total->suppressed_blocks)
		print_row(out, "suppressed", HS_SIZE(total->suppressed_bytes),
		          "in %s, live but not counted above",
		          HS_COUNTED(total->suppressed_blocks, "block"));
}

static void print_heap(const struct hs_printer *out, const struct hs_report *report)
{
	const struct hs_figures *total = &report->heap.total;
	bool is_part = hs_filter_is_active(&report->input->filter) && !report->heap.uses_own_peak;

	print_row(out, is_part ? "at the peak" : "peak heap", HS_SIZE(total->peak_bytes),
	          "%sin %s, at %s", margin_prefix(report, HS_METRIC_PEAK).text,
	          HS_COUNTED(total->peak_blocks, "block"), HS_DURATION(report->heap.peak.time_us));
	if (is_part && report->heap.own_peak_bytes > total->peak_bytes)
		print_row(out, "own peak", HS_SIZE(report->heap.own_peak_bytes),
		          "at %s, when these blocks were at their most",
		          HS_DURATION(report->heap.own_peak.time_us));
	print_live(out, report);
	print_row(out, "allocations", HS_COUNT(total->allocations), "%sof %s in all",
	          margin_prefix(report, HS_METRIC_ALLOCATIONS).text,
	          HS_SIZE(total->allocated_bytes));
	if (!report->input->process->sample_bytes)
		print_row(out, "temporary", HS_COUNT(total->temporary),
		          "%s of them, freed before the next allocation",
		          HS_PERCENT(total->temporary, total->allocations));
}

static void print_inherited(const struct hs_printer *out, const struct hs_report *report)
{
	const struct hs_replay *replay = report->input->replay;
	const struct hs_inherited_totals *inherited = &replay->totals.inherited;
	if (replay->members.count)
		return;

	if (replay->inheritance == HS_INHERITS_KNOWN)
		print_row(out, "inherited", HS_SIZE(inherited->at_fork.bytes),
		          "in %s at the fork; %s still held",
		          HS_COUNTED(inherited->at_fork.blocks, "block"),
		          HS_SIZE(inherited->live.bytes));
	else if (replay->inheritance == HS_INHERITS_UNKNOWN)
		print_row(out, "inherited", "not known", "without the parent's trace");
}

static void print_beside_heap(const struct hs_printer *out, const struct hs_report *report)
{
	const struct {
		const char *label;
		const struct hs_figures *total;
	} rows[] = {
		{ "pools", &report->pools.total },
		{ "anon. mmap", &report->anonymous_mappings.total },
		{ "file mmap", &report->file_mappings.total },
	};

	print_inherited(out, report);
	for (size_t i = 0; i < HS_COUNT_OF(rows); i++) {
		if (rows[i].total->allocations)
			print_row(out, rows[i].label, HS_SIZE(rows[i].total->peak_bytes),
			          "at most, beside the heap; %s %s",
			          HS_SIZE(rows[i].total->live_bytes),
			          report->input->paths.count && report->input->replay->ended
			                  ? "never given back"
			                  : "still live");
	}
	if (report->reserved.peak_bytes)
		print_row(out, "no access", HS_SIZE(report->reserved.peak_bytes),
		          "of those mappings, at first only reserved");
	if (report->peak_rss_bytes)
		print_row(out, "peak RSS", HS_SIZE(report->peak_rss_bytes), "%s",
		          report->input->paths.count ? "an estimate, with shared pages counted once"
		                                     : "with code, stacks and the tracer");
	if (report->failed)
		print_row(out, "failed", HS_COUNT(report->failed), "of the calls to allocate");
	if (report->unmatched_frees && hs_replay_knows_every_block(report->input->replay))
		print_row(out, "unmatched", HS_COUNT(report->unmatched_frees),
		          "of the frees, for an address that was not live");
}

HS_PRINTF(2, 3) static void print_remark(const struct hs_printer *out, const char *format, ...)
{
	char remark[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(remark, sizeof(remark), format, arguments);
	va_end(arguments);
	hs_print_wrapped(out, 0, remark);
}

/* What the figures are of comes before them. */
static void print_scope(const struct hs_printer *out, const struct hs_input *input)
{
	const struct hs_totals *totals = &input->replay->totals;
	const struct hs_process_record *process = input->process;
	const bool stops_early = input->to.event < input->end.event;

	if (process->sample_bytes)
		print_remark(out, "The sample has %s. The margins hold 95%% of the time.",
		             HS_COUNTED(totals->recorded_allocations, "block"));
	if (input->from.event)
		print_remark(out, "Only blocks allocated after %s are counted.",
		             HS_DURATION(input->from.time_us));
	if (stops_early)
		print_remark(out, "The figures are as of %s.", HS_DURATION(input->to.time_us));
	if (hs_filter_is_active(&input->filter))
		print_remark(out, "Filtered: the whole process made %s, and its heap peaked at %s.",
		             HS_COUNTED(totals->heap.allocations, "allocation"),
		             HS_SIZE(totals->heap.peak_bytes));

	bool is_explained = process->blind_spots & HS_BLIND_OWN_MALLOC || process->sample_bytes ||
	                    totals->pauses || stops_early;
	if (!totals->heap.allocations && !is_explained && process->origin != HS_ORIGIN_FORK)
		print_remark(
			out,
			"No call of malloc or new was recorded. Memory that a program takes "
			"straight from the kernel, as Go's runtime does, is not part of the heap.");
}

void hs_print_report_summary(const struct hs_printer *out, const struct hs_report *report)
{
	hs_print_process(out, report->input, report->input->end.time_us);
	print_scope(out, report->input);
	hs_print(out, "\n");
	print_heap(out, report);
	print_beside_heap(out, report);
}

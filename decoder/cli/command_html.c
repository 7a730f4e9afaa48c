#include "decoder/cli/baseline.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/heap.h"
#include "decoder/output/escape.h"
#include "decoder/output/html/changes.h"
#include "decoder/output/html/map_frames.h"
#include "decoder/output/html/snapshot.h"
#include "decoder/output/modules.h"
#include "decoder/output/process.h"
#include "decoder/output/report.h"
#include "decoder/output/timeline.h"

enum {
	MOST_SLICES = 160,
	LEAST_SLICES = 10, /* Beyond this, stacks are folded rather than steps made longer. */
	TIMELINE_POINTS = 1200,
};

static struct {
	const char *baseline;
	uint64_t max_stacks;
} flags = { .max_stacks = 100000 };

static const struct hs_option options[] = {
	{ "baseline", 0, "FILE", "show what has changed since this trace or saved report --json",
	  HS_OPTION_TEXT(&flags.baseline) },
	{ "max-stacks", 0, "N",
	  "keep this many stacks whole, and fold the smaller ones (default: 100000; 0: fold "
	  "nothing)",
	  HS_OPTION_COUNT(&flags.max_stacks) },
	{ 0 },
};

static void add_filtered(void *input, const struct hs_listener *listener)
{
	hs_input_trace_listen(input, listener);
}

/* The first pass. */
static void add_report(struct hs_page *page, struct hs_input_trace *input)
{
	const struct hs_report_parts parts = { .histograms = true, .threads = true };
	struct hs_report *report =
		hs_report_new(input->replay, &input->filter, parts, add_filtered, input);

	hs_input_trace_play(input);
	report->to = report->end = input->whole.end;
	report->ending = input->whole.ending;
	hs_report_finish(report);
	hs_json_report(hs_page_section(page, "report"), report,
	               &(struct hs_report_view){ .style = &input->style, .top = 1 });
	hs_report_free(report);
}

static void add_flag(hs_word_list *words, const char *flag, const hs_word_list *values)
{
	hs_vector_for_each(value, values) {
		hs_vector_push(words, flag);
		hs_vector_push(words, *value);
	}
}

static void add_about(struct hs_page *page, const struct hs_input_trace *input)
{
	const struct hs_shared_options *shared = input->call->options;
	hs_word_list words = { 0 };
	add_flag(&words, "--focus", &shared->focus);
	add_flag(&words, "--ignore", &shared->ignore);
	add_flag(&words, "--thread", &shared->threads);
	hs_auto_free char *filters = words.count ? hs_shell_join(words.items, words.count) : NULL;
	hs_auto_free char *command = hs_command_text(input->replay->process);
	hs_auto_free char *ending = hs_ending_text(&input->whole.ending);

	struct hs_json *json = hs_page_section(page, "about");
	hs_json_begin_object(json, NULL);
	hs_json_string(json, "version", HS_VERSION);
	hs_json_string(json, "command", command);
	hs_json_string(json, "ending", ending);
	hs_json_string(json, "filters", filters);
	hs_json_end_object(json);
	hs_vector_free(&words);
}

static bool add_timeline(struct hs_page *page, struct hs_input_trace *input, struct hs_error *err)
{
	if (!hs_input_trace_rewind(input, err))
		return false;

	hs_auto_timeline struct hs_timeline *timeline = hs_timeline_new();
	const struct hs_listener listener = hs_timeline_listener(timeline);
	hs_input_trace_listen(input, &listener);
	hs_input_trace_play(input);
	hs_timeline_finish(timeline, &input->filter, input->whole.end);

	struct hs_json *json = hs_page_section(page, "timeline");
	hs_json_begin_object(json, NULL);
	hs_json_timeline_members(json, timeline,
	                         &(struct hs_timeline_view){ .style = &input->style,
	                                                     .most_points = TIMELINE_POINTS });
	hs_json_end_object(json);
	return true;
}

/* Tries again with longer steps for as long as the cells would not fit a page. */
static bool cut_into_slices(struct hs_slices *slices, struct hs_input_trace *input,
                            struct hs_error *err)
{
	for (size_t most = MOST_SLICES;; most /= 2) {
		hs_slices_free(slices);
		*slices = (struct hs_slices){
			.filter = &input->filter,
			.step_us = hs_slices_step_us(input->whole.end.time_us, most),
			.most_cells =
				most > LEAST_SLICES && flags.max_stacks ? HS_PAGE_MOST_CELLS : 0,
		};
		if (!hs_input_trace_rewind(input, err))
			return false;

		const struct hs_listener listener = hs_slices_listener(slices);
		hs_replay_listen(input->replay, &listener);
		hs_input_trace_play(input);
		if (input->replay->ended)
			return true;
	}
}

static bool add_profile(struct hs_page *page, struct hs_input_trace *input,
                        struct hs_site_table *sites, struct hs_error *err)
{
	struct hs_slices slices = { 0 };
	bool done = cut_into_slices(&slices, input, err);

	if (done) {
		hs_site_table_fill(sites, &slices, flags.max_stacks);
		hs_site_table_write(hs_page_section(page, "profile"), sites, &slices);
	}
	hs_slices_free(&slices);
	return done;
}

static bool add_map(struct hs_page *page, struct hs_input_trace *input, struct hs_site_table *sites,
                    struct hs_error *err)
{
	if (hs_replay_is_slim(input->replay))
		return true;
	if (!hs_input_trace_rewind(input, err))
		return false;
	hs_page_add_map(page, input->replay, &input->filter, sites, &input->whole.totals,
	                input->whole.end);
	return hs_input_trace_rewind(input, err);
}

/* The other views are still worth having where the snapshot cannot be used. */
static void add_snapshot(struct hs_page *page, struct hs_input_trace *input,
                         struct hs_stack_source *source)
{
	struct hs_error err;
	struct hs_graph *graph = hs_input_trace_graph(input, HS_GRAPH_ROOT_NAMES, &err);

	if (graph)
		hs_page_add_snapshot(page, graph, &input->filter, source);
	else
		hs_print_warning("the page has no leaks or retainers: %s", err.message);
	hs_graph_free(graph);
}

static bool add_baseline(struct hs_page *page, struct hs_input_trace *input,
                         const struct hs_profile *baseline, struct hs_site_table *sites,
                         struct hs_error *err)
{
	if (!hs_input_trace_rewind(input, err))
		return false;

	hs_auto_profile struct hs_profile profile = { 0 };
	hs_input_trace_profile(input, &profile);
	hs_auto_diff struct hs_diff diff = hs_diff_match(baseline, &profile);
	hs_page_add_changes(page, &diff, sites, flags.max_stacks);
	return true;
}

/* `baseline` may be NULL. Most parts play the trace anew. */
static bool gather(struct hs_page *page, struct hs_input_trace *input,
                   const struct hs_profile *baseline, struct hs_error *err)
{
	hs_auto_site_table struct hs_site_table sites = { .source.table = &page->stacks,
		                                          .source.style = &input->style };
	struct hs_recording recording = { .names = &input->names };

	hs_recording_listen(&recording, input->replay);
	add_report(page, input);
	add_about(page, input);
	hs_modules_write_json(hs_page_section(page, "modules"), &input->names);
	bool done = add_timeline(page, input, err) && add_profile(page, input, &sites, err) &&
	            add_map(page, input, &sites, err) &&
	            (!baseline || add_baseline(page, input, baseline, &sites, err));
	if (done && recording.snapshots.count)
		add_snapshot(page, input, &sites.source);
	hs_recording_free(&recording);
	return done;
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (!hs_refuse_terminal(call, err))
		return false;
	if (flags.baseline && strcmp(flags.baseline, "-") == 0 &&
	    strcmp(call->operands.items[0], "-") == 0)
		return hs_fail_usage(call, err, "standard input can be read only once");

	hs_auto_input struct hs_input_trace *input =
		hs_input_trace_open_operand(call, HS_INPUT_REWINDABLE, err);
	hs_auto_baseline struct hs_baseline baseline = { 0 };
	if (!input ||
	    (flags.baseline && !hs_baseline_open(&baseline, flags.baseline, input, 0, err)))
		return false;

	hs_auto_page struct hs_page page;
	hs_page_open(&page);
	if (!gather(&page, input, flags.baseline ? &baseline.profile : NULL, err))
		return false;
	hs_page_write(&page, call->out.file);
	return true;
}

const struct hs_command hs_command_html = {
	.name = "html",
	.summary = "write one page that shows everything, and works offline",
	.description =
		"Writes a page with the timeline, a flame graph, a table of sites, the heap map, "
		"the modules' verdicts and, where there is a snapshot, leaks and retainers. "
		"Dragging on the timeline narrows the figures to that range. The file holds all "
		"that it needs, and makes no network request.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe html server.hst -o server.html", "Make the page." },
			{ "heapscribe html --baseline old.hst new.hst -o change.html",
	                  "See what has grown since an earlier run." },
			{ 0 },
		},
	.operands = "TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_OUTPUT | HS_TAKES_SYMBOLS | HS_TAKES_STRICT | HS_TAKES_FILTERS |
	         HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

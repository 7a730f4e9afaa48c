#include "decoder/output/report.h"

#include "decoder/cli/context.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/input.h"
#include "decoder/cli/trace_paths.h"
#include "decoder/output/escape.h"
#include "decoder/output/process.h"

enum {
	DEFAULT_PROCESSES = 20
};

static struct {
	struct hs_report_parts parts;
	enum hs_tree_direction tree;
	bool has_tree;
	double threshold_percent;
} flags = { .threshold_percent = 1 };

static const char *const directions[] = {
	[HS_TREE_BOTTOM_UP] = "bottom-up",
	[HS_TREE_TOP_DOWN] = "top-down",
	NULL,
};

static const struct hs_option options[] = {
	{ "tree", 0, "DIRECTION", "show one call tree", HS_OPTION_CHOICE(&flags.tree, directions),
	  .given = &flags.has_tree },
	{ "threshold", 0, "PERCENT", "leave out the tree's branches below this share (default: 1)",
	  HS_OPTION_PERCENT(&flags.threshold_percent) },
	{ "histograms", .summary = "show the blocks' sizes and lifetimes",
	  HS_OPTION_SWITCH(&flags.parts.histograms) },
	{ "threads", .summary = "show each thread's totals",
	  HS_OPTION_SWITCH(&flags.parts.threads) },
	{ "reallocs", .summary = "show the blocks that grow in small steps",
	  HS_OPTION_SWITCH(&flags.parts.reallocs) },
	{ 0 },
};

/* A report needs its trace for as long as it has names to look up. */
struct reported_trace {
	struct hs_input_trace *input;
	struct hs_report *report;
};

static void release(struct reported_trace *trace)
{
	hs_report_free(trace->report);
	hs_input_trace_close(trace->input);
	*trace = (struct reported_trace){ 0 };
}

static void add_filtered(void *input, const struct hs_listener *listener)
{
	hs_input_trace_listen_to_range(input, listener);
}

static bool gather(struct hs_invocation *call, const char *path, struct reported_trace *trace,
                   struct hs_error *err)
{
	struct hs_input_trace *input = hs_input_trace_open(call, path, 0, err);
	if (!input)
		return false;

	hs_input_trace_play_to_from(input);
	struct hs_report *report =
		hs_report_new(input->replay, &input->filter, flags.parts, add_filtered, input);
	hs_input_trace_play(input);
	report->from = input->from;
	report->end = input->whole.end;
	report->to = input->to.event < report->end.event ? input->to : report->end;
	report->ending = input->whole.ending;
	hs_report_finish(report);

	*trace = (struct reported_trace){ input, report };
	return true;
}

static void write_report(struct hs_invocation *call, const struct reported_trace *trace)
{
	const struct hs_report_view view = {
		.style = &trace->input->style,
		.top = hs_top_limit(call->options, 0),
		.by = call->options->by,
		.has_by = call->options->has_by,
		.has_tree = flags.has_tree,
		.tree = flags.tree,
		.least_share = flags.threshold_percent / 100,
	};

	if (call->options->json)
		hs_json_report(&call->json, trace->report, &view);
	else
		hs_print_report(&call->out, trace->report, &view);
}

static struct hs_process_summary summarise(const struct reported_trace *trace)
{
	const struct hs_replay *replay = trace->input->replay;
	const struct hs_ending *ending = &trace->report->ending;
	struct hs_process_summary summary = {
		.path = hs_strdup(replay->path),
		.command = hs_command_text(replay->process),
		.figures = trace->report->heap.total,
		.record = *replay->process,
	};

	if (replay->process->blind_spots & HS_BLIND_OWN_MALLOC)
		summary.ending = hs_strdup("has its own malloc, which was not seen");
	else if (!hs_ending_is_unremarkable(ending))
		summary.ending = hs_ending_text(ending);
	return summary;
}

static void print_tree_and_heaviest(struct hs_invocation *call, hs_process_tree *tree,
                                    const struct reported_trace *heaviest)
{
	hs_auto_free char *path = hs_shell_quote(heaviest->input->replay->path);

	hs_process_tree_arrange(tree);
	hs_print_process_tree(&call->out, tree, hs_top_limit(call->options, DEFAULT_PROCESSES));
	hs_print(&call->out, "\nThe heaviest, as from: heapscribe report %s\n\n", path);
	write_report(call, heaviest);
}

/* One bad trace does not keep the others from being reported. */
static void report_many(struct hs_invocation *call, const hs_path_list *paths)
{
	hs_process_tree tree = { 0 };
	struct reported_trace heaviest = { 0 };
	int failure = HS_STATUS_DONE;

	hs_vector_for_each(path, paths) {
		struct reported_trace trace;
		struct hs_error err;
		if (!gather(call, *path, &trace, &err)) {
			hs_print_error(&err);
			failure = call->status == HS_STATUS_USAGE ? call->status
			                                          : HS_STATUS_UNUSABLE_FILE;
			continue;
		}
		if (call->options->json)
			write_report(call, &trace);
		else
			hs_vector_push(&tree, summarise(&trace));

		if (tree.count &&
		    (!heaviest.report || trace.report->heap.total.peak_bytes >
		                                 heaviest.report->heap.total.peak_bytes)) {
			release(&heaviest);
			heaviest = trace;
		} else {
			release(&trace);
		}
	}

	if (heaviest.report)
		print_tree_and_heaviest(call, &tree, &heaviest);
	release(&heaviest);
	hs_process_tree_free(&tree);
	call->status = failure ? failure : call->status;
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_paths hs_path_list paths = { 0 };
	if (!hs_context_get(call, err) || !hs_trace_paths_expand(&call->operands, &paths, err))
		return false;
	if (paths.count != 1) {
		report_many(call, &paths);
		return true;
	}

	struct reported_trace trace;
	if (!gather(call, paths.items[0], &trace, err))
		return false;
	write_report(call, &trace);
	release(&trace);
	return true;
}

const struct hs_command hs_command_report = {
	.name = "report",
	.summary = "show where the memory went",
	.description = "Shows a trace's totals, then the functions that held most at the peak, "
		       "left most live, "
		       "allocated most often and made most temporary blocks, each with its "
		       "callers. Several "
		       "traces, or a folder of them, are shown as a tree of processes. \"-\" is "
		       "standard input.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe report server.hst", "See the totals and the top functions." },
			{ "heapscribe report --by live --from mark:warm --top 20 server.hst",
	                  "See what was allocated after a mark and never freed." },
			{ "heapscribe report --tree top-down --by allocations server.hst",
	                  "Follow the allocations down from main()." },
			{ "heapscribe report traces/",
	                  "Compare the processes of a build or a server." },
			{ 0 },
		},
	.operands = "TRACE...",
	.least_operands = 1,
	.most_operands = HS_ANY_NUMBER,
	.takes = HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_BY | HS_TAKES_AT | HS_TAKES_RANGE |
	         HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

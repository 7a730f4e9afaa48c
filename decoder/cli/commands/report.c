#include "decoder/output/report/report.h"
#include "decoder/cli/command.h"
#include "decoder/output/escape.h"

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

/* Of several traces in text. A report needs its input for as long as it has names to look up. */
static hs_process_tree tree;
static struct hs_report *heaviest;

static void release(struct hs_report *report)
{
	struct hs_input *input = report ? report->input : NULL;
	hs_report_free(report);
	hs_input_close(input);
}

static void write_report(struct hs_invocation *call, struct hs_report *report)
{
	const struct hs_report_view view = {
		.style = &report->input->style,
		.top = hs_top_limit(call->options, 0),
		.by = call->options->by,
		.has_by = call->options->has_by,
		.has_tree = flags.has_tree,
		.tree = flags.tree,
		.least_share = flags.threshold_percent / 100,
	};

	if (call->options->json)
		hs_json_report(&call->json, report, &view);
	else
		hs_print_report(&call->out, report, &view);
}

static bool report_trace(struct hs_invocation *call, const char *path, struct hs_error *err)
{
	struct hs_input *input = hs_input_open(&call->query, path, 0, err);
	if (!input)
		return false;
	struct hs_report *report = hs_report_new(input, flags.parts);
	hs_input_play(input);
	hs_report_finish(report);

	if (call->options->json || call->traces.count == 1) {
		write_report(call, report);
		release(report);
		return true;
	}
	hs_vector_push(&tree, hs_report_summarise(report));
	bool is_heaviest =
		!heaviest || report->heap.total.peak_bytes > heaviest->heap.total.peak_bytes;
	release(is_heaviest ? heaviest : report);
	heaviest = is_heaviest ? report : heaviest;
	return true;
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (!hs_find_traces(call, err) || !hs_visit_traces(call, report_trace, err))
		return false;
	if (!heaviest)
		return true;

	hs_auto_free char *path = hs_shell_quote(heaviest->input->path);
	hs_process_tree_arrange(&tree);
	hs_print_process_tree(&call->out, &tree, hs_top_limit(call->options, DEFAULT_PROCESSES));
	hs_print(&call->out, "\nThe heaviest, as from: heapscribe report %s\n\n", path);
	write_report(call, heaviest);
	release(heaviest);
	hs_process_tree_free(&tree);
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

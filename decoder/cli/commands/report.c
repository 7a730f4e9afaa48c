#include "decoder/output/report/report.h"
#include "decoder/cli/command.h"
#include "decoder/output/escape.h"
#include "decoder/query/profile.h"

static struct {
	struct hs_report_parts parts;
	enum hs_tree_direction tree;
	bool has_tree;
	bool is_compact;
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
	{ "compact", .summary = "with --json, write each frame once: a small file for a baseline",
	  HS_OPTION_SWITCH(&flags.is_compact) },
	{ 0 },
};

static void write_report(struct hs_invocation *call, struct hs_report *report)
{
	const struct hs_report_view view = {
		.style = &report->input->style,
		.top = hs_top_limit(call->options, 0),
		.by = call->options->by,
		.has_by = call->options->has_by,
		.is_compact = flags.is_compact,
		.has_tree = flags.has_tree,
		.tree = flags.tree,
		.least_share = flags.threshold_percent / 100,
	};

	if (call->options->json)
		hs_json_report(&call->json, report, &view);
	else
		hs_print_report(&call->out, report, &view);
}

static bool report_input(struct hs_invocation *call, struct hs_input *input, struct hs_error *err)
{
	struct hs_report *report = hs_report_new(input, flags.parts);
	bool is_known = true;
	if (call->options->by >= HS_HEAP_METRICS)
		is_known = (report->profile = hs_input_profile(input, err));
	else
		hs_input_play(input);

	if (is_known) {
		hs_report_finish(report);
		write_report(call, report);
		if (!call->options->json && !input->paths.count && call->traces.count > 1)
			hs_print(&call->out, "\n");
	}
	hs_report_free(report);
	return is_known;
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	const struct hs_options *shared = call->options;
	if (flags.is_compact && (!shared->json || (shared->has_grouping && shared->grouping)))
		return hs_fail_usage(err, "--compact needs --json, and lists every stack\n"
		                          "Give --json, and leave out --group-by.");
	const bool has_parts =
		flags.parts.histograms || flags.parts.threads || flags.parts.reallocs;
	return hs_find_traces(call, err) &&
	       hs_visit_traces(call, hs_merges(call, !shared->json),
	                       HS_INPUT_PROFILE | (has_parts ? 0 : HS_INPUT_TOTALS_ONLY),
	                       report_input, err);
}

const struct hs_command hs_command_report = {
	.name = "report",
	.summary = "show where the memory went",
	.description =
		"Shows a trace's totals, then the functions that held most at the peak, left "
		"most live, allocated most often and made most temporary blocks, each with its "
		"callers. Several traces, or a folder of them, are added up, with a tree of "
		"the processes; JSON has a document for each unless you give --merge. \"-\" is "
		"standard input.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe report server.hst", "See the totals and the top functions." },
			{ "heapscribe report --by live --from mark:warm --top 20 server.hst",
	                  "See what was allocated after a mark and never freed." },
			{ "heapscribe report --tree top-down --by allocations server.hst",
	                  "Follow the allocations down from main()." },
			{ "heapscribe report traces/",
	                  "See a whole build, or a server with its workers." },
			{ 0 },
		},
	.operands = "TRACE...",
	.least_operands = 1,
	.most_operands = HS_ANY_NUMBER,
	.takes = HS_TAKES_GROUPING | HS_TAKES_MERGE | HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_BY |
	         HS_TAKES_AT | HS_TAKES_RANGE | HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS |
	         HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

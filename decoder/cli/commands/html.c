#include "decoder/cli/command.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/output/html/page.h"
#include "decoder/query/operands.h"
#include "decoder/query/snapshot.h"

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

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (!hs_refuse_terminal(call, err))
		return false;
	if (flags.baseline && strcmp(flags.baseline, "-") == 0 &&
	    strcmp(call->operands.items[0], "-") == 0)
		return hs_fail_usage(err, "standard input can be read only once");

	hs_auto_input struct hs_input *input =
		hs_open_operand(call, HS_INPUT_SNAPSHOT | HS_GRAPH_ROOT_NAMES, err);
	if (!input || (flags.baseline && !hs_input_open_baseline(input, flags.baseline, err)))
		return false;

	hs_auto_overview struct hs_overview overview = { 0 };
	hs_overview_gather(&overview, input, flags.max_stacks != 0);
	/* The other views are still worth having where the snapshot cannot be used. */
	if (input->chosen.note.serial && !hs_input_graph(input, err))
		hs_print_warning("the page has no leaks or retainers: %s", err->message);
	hs_write_page(call->out.file, input, &overview, flags.max_stacks);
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
	.takes = HS_TAKES_GROUPING | HS_TAKES_MERGE | HS_TAKES_OUTPUT | HS_TAKES_SYMBOLS |
	         HS_TAKES_STRICT | HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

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
	if (call->options->search)
		return hs_fail_usage(err, "the page has a search box in place of --search\n"
		                          "To leave stacks out of it, give --focus or --ignore.");
	if (flags.baseline && strcmp(flags.baseline, "-") == 0 &&
	    strcmp(call->operands.items[0], "-") == 0)
		return hs_fail_usage(err, "standard input can be read only once");

	hs_auto_input struct hs_input *input =
		hs_open_operand(call, HS_INPUT_SNAPSHOT | HS_GRAPH_ROOT_NAMES, err);
	if (!input || (flags.baseline && !hs_input_open_baseline(input, flags.baseline, err)))
		return false;

	hs_auto_overview struct hs_overview overview = { 0 };
	if (!hs_overview_gather(&overview, input, flags.max_stacks != 0, err))
		return false;

	/* The other views are still worth having where a snapshot cannot be used. */
	call->query.leave_out = hs_warn_of_trace;
	if (!hs_overview_add_leaks(&overview, input, err))
		hs_print_warning("the page has no leaks or retainers: %s", err->message);
	hs_write_page(call->out.file, input, &overview, flags.max_stacks);
	return true;
}

const struct hs_command hs_command_html = {
	.name = "html",
	.summary = "write one page that shows everything, and works offline",
	.description =
		"Writes a page that opens on what was found, with the timeline, a flame graph, "
		"tables of functions, lines and stacks, growth, the heap map and, where there is "
		"a snapshot, leaks and retainers. A folder gives one page for the whole run. "
		"Each view shows the command that prints its figures. Source code is in the page "
		"only with --source. The file makes no network request.",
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

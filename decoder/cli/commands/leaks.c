#include "decoder/cli/commands/leaks.h"

#include "decoder/output/graph/graph.h"
#include "decoder/query/leaks.h"
#include "decoder/query/snapshot.h"

enum {
	DEFAULT_TOP = 10
};

static struct {
	bool reachable;
	bool generates;
} flags;

static const struct hs_option options[] = {
	{ "reachable", .summary = "in text, list the stacks of the reachable blocks too",
	  HS_OPTION_SWITCH(&flags.reachable) },
	{ "gen-suppressions",
	  .summary = "write only suppressions for these leaks, in valgrind's syntax",
	  HS_OPTION_SWITCH(&flags.generates) },
	{ 0 },
};

static bool write_leaks(struct hs_invocation *call, struct hs_input *input, struct hs_error *err)
{
	if (call->traces.count > 1 && hs_input_needs_no_snapshot(input))
		return true;
	hs_auto_leaks struct hs_leaks leaks = { 0 };
	if (!hs_input_leaks(input, &leaks, NULL, NULL, err))
		return false;

	static struct hs_hash_map written;
	const struct hs_graph_view view = { NULL, &input->style,
		                            hs_top_limit(call->options, DEFAULT_TOP) };
	if (flags.generates) {
		hs_note_caveats(input);
		hs_write_suppressions(call->out.file, input->stacks, &leaks, flags.reachable,
		                      &written);
		return true;
	}
	if (hs_begin_answer(call, input))
		hs_json_leaks_members(&call->json, &view, &leaks);
	else
		hs_print_leaks(&call->out, &view, &leaks, flags.reachable);
	hs_end_answer(call);
	if (call->traces.count > 1 && !input->paths.count && !call->options->json)
		hs_print(&call->out, "\n");
	return !input->graph || hs_input_is_sound(input, err);
}

bool hs_write_leaks(struct hs_invocation *call, struct hs_error *err)
{
	return hs_visit_traces(call, hs_merges(call, !call->options->json),
	                       HS_INPUT_GRAPH | (flags.generates ? HS_INPUT_FOR_PROGRAMS : 0),
	                       write_leaks, err);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (flags.generates && (call->options->json || call->options->has_grouping))
		return hs_fail_usage(err, "--gen-suppressions does not go with %s",
		                     call->options->json ? "--json" : "--group-by");
	return hs_find_traces(call, err) && hs_write_leaks(call, err);
}

const struct hs_command hs_command_leaks = {
	.name = "leaks",
	.summary = "show the blocks that no pointer reaches",
	.description = "Sorts the blocks of a snapshot into definitely lost, indirectly lost, "
		       "possibly lost and still reachable, as memcheck does. A lost structure is "
		       "shown once, with all that hangs from it. It takes the last snapshot of a "
		       "trace, or the last up to --at, or a heap image.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe leaks test.hst",
	                  "See the leaks of a run that was recorded with --snapshot exit." },
			{ "heapscribe leaks --at mark:signal-1 --suppressions lsan.supp server.hst",
	                  "See what a server had lost when it was first signalled." },
			{ 0 },
		},
	.operands = "TRACE|IMAGE...",
	.least_operands = 1,
	.most_operands = HS_ANY_NUMBER,
	.takes = HS_TAKES_GROUPING | HS_TAKES_MERGE | HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_AT |
	         HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

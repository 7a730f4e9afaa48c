#include "decoder/cli/commands/leaks.h"

#include "decoder/output/graph/graph.h"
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

bool hs_write_leaks_of(struct hs_invocation *call, const char *path, struct hs_error *err)
{
	hs_auto_input struct hs_input *input =
		hs_input_open(&call->query, path,
	                      HS_INPUT_GRAPH | (flags.generates ? HS_INPUT_FOR_PROGRAMS : 0), err);
	if (input && call->traces.count > 1 && hs_input_needs_no_snapshot(input))
		return true;
	if (!input || !hs_input_graph(input, err))
		return false;

	const struct hs_graph_view view = { input->graph, &input->style,
		                            hs_top_limit(call->options, DEFAULT_TOP) };
	struct hs_leaks leaks = hs_leaks_find(input->graph, &input->filter);
	static struct hs_hash_map written;
	if (flags.generates) {
		hs_note_caveats(input);
		hs_write_suppressions(call->out.file, input->stacks, &leaks, flags.reachable,
		                      &written);
	} else if (!input->graph->damage) {
		if (hs_begin_answer(call, input))
			hs_json_leaks_members(&call->json, &view, &leaks);
		else
			hs_print_leaks(&call->out, &view, &leaks, flags.reachable);
		hs_end_answer(call);
		if (call->traces.count > 1 && !call->options->json)
			hs_print(&call->out, "\n");
	}
	hs_leaks_free(&leaks);
	return hs_input_is_sound(input, err);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (flags.generates && call->options->json)
		return hs_fail_usage(err, "--gen-suppressions does not go with --json");
	return hs_find_traces(call, err) && hs_visit_traces(call, hs_write_leaks_of, err);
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
	.takes = HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_AT | HS_TAKES_FILTERS |
	         HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

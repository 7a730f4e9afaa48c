#include "decoder/cli/command.h"
#include "decoder/output/graph/graph.h"
#include "decoder/query/snapshot.h"

enum {
	DEFAULT_ROOTS = 10,
	DEFAULT_CHAINS = 3,
};

static struct {
	const char *why;
	double threshold_percent;
} flags = { .threshold_percent = 1 };

static const struct hs_option options[] = {
	{ "why", 0, "ADDRESS|FUNCTION",
	  "show the shortest chain from a root to this block, or to those allocated under this "
	  "function",
	  HS_OPTION_TEXT(&flags.why) },
	{ "threshold", 0, "PERCENT",
	  "in text, leave out the groups of blocks below this share (default: 1)",
	  HS_OPTION_PERCENT(&flags.threshold_percent) },
	{ 0 },
};

static bool find_suspects(const struct hs_input *input, hs_suspects_list *list,
                          struct hs_error *err)
{
	uint64_t address;
	uint32_t block;
	if (hs_parse_address(flags.why, &address)) {
		if (!hs_input_find_block(input, address, &block, err))
			return false;
		hs_vector_push(
			list, { .nearest = block, .weight = hs_graph_weight(input->graph, block) });
		return true;
	}

	*list = hs_suspects_of(input->graph, flags.why);
	return hs_input_is_sound(input, err) &&
	       (list->count ||
	        hs_fail_usage(err,
	                      "no block of this snapshot was allocated under '%s'\n"
	                      "Give a function's whole name, or an address that begins with 0x.",
	                      flags.why));
}

static bool explain(struct hs_invocation *call, const struct hs_input *input, struct hs_error *err)
{
	const struct hs_graph_view view = { input->graph, &input->style,
		                            hs_top_limit(call->options, DEFAULT_CHAINS) };
	hs_suspects_list list = { 0 };
	bool found = find_suspects(input, &list, err);
	if (found) {
		if (hs_begin_answer(call, input))
			hs_json_chains(&call->json, &view, &list);
		else
			hs_print_chains(&call->out, &view, &list);
	}
	hs_vector_free(&list);
	return found;
}

static bool rank(struct hs_invocation *call, const struct hs_input *input, struct hs_error *err)
{
	const struct hs_graph_view view = { input->graph, &input->style,
		                            hs_top_limit(call->options, DEFAULT_ROOTS) };
	struct hs_retainers retainers = hs_retainers_find(input->graph);
	bool is_sound = hs_input_is_sound(input, err);
	if (is_sound) {
		if (hs_begin_answer(call, input))
			hs_json_retainers_members(&call->json, &view, &retainers);
		else
			hs_print_retainers(&call->out, &view, &retainers,
			                   flags.threshold_percent / 100);
	}
	hs_retainers_free(&retainers);
	return is_sound;
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_input struct hs_input *input = hs_open_operand(
		call, HS_INPUT_GRAPH | HS_INPUT_ONE_PROCESS | HS_GRAPH_ROOT_NAMES, err);
	if (!input || !hs_input_graph(input, err) ||
	    !(flags.why ? explain(call, input, err) : rank(call, input, err)))
		return false;
	hs_end_answer(call);
	return hs_input_is_sound(input, err);
}

const struct hs_command hs_command_retainers = {
	.name = "retainers",
	.summary = "show what keeps the blocks alive",
	.description = "Ranks the roots of a snapshot, such as variables and stacks, by what they "
		       "retain: the blocks that would be lost without them. Under each, blocks are "
		       "grouped by the call that allocated them. It takes the last snapshot of a "
		       "trace, or the last up to --at, or a heap image.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe retainers server.hst", "See which variables hold the heap." },
			{ "heapscribe retainers --why session_new server.hst",
	                  "See by which pointers the sessions are kept." },
			{ 0 },
		},
	.operands = "TRACE|IMAGE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_AT | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

#include "decoder/cli/command.h"
#include "decoder/output/graph/graph.h"
#include "decoder/query/snapshot.h"

enum {
	DEFAULT_TOP = 20,
	DEFAULT_BYTES = 256,
};

static struct {
	uint64_t bytes;
} flags = { .bytes = DEFAULT_BYTES };

static const struct hs_option options[] = {
	{ "bytes", 0, "N", "show this many of a block's bytes; 0 shows all (default: 256)",
	  HS_OPTION_SIZE(&flags.bytes) },
	{ 0 },
};

typedef HS_VECTOR(uint32_t) node_list;

static bool find_nodes(const struct hs_input *input, const char *word, node_list *nodes,
                       struct hs_error *err)
{
	const struct hs_graph *graph = input->graph;
	uint64_t address;
	uint32_t block;
	if (hs_parse_address(word, &address)) {
		if (!hs_input_find_block(input, address, &block, err))
			return false;
		hs_vector_push(nodes, block);
		return true;
	}

	hs_auto_free bool *chosen = hs_alloc(graph->node_count - graph->block_count, sizeof(bool));
	if (!hs_input_choose_roots(input, word, chosen, err))
		return false;
	for (uint32_t node = graph->block_count; node < graph->node_count; node++) {
		if (chosen[node - graph->block_count])
			hs_vector_push(nodes, node);
	}
	return true;
}

static void write_answer(struct hs_invocation *call, const struct hs_input *input,
                         const node_list *nodes)
{
	const struct hs_graph_view view = { input->graph, &input->style,
		                            hs_top_limit(call->options, DEFAULT_TOP) };
	const uint64_t most_bytes = flags.bytes ? flags.bytes : UINT64_MAX;

	if (!hs_begin_answer(call, input)) {
		if (!nodes->count)
			hs_print_graph_summary(&call->out, &view);
		hs_vector_for_each(node, nodes)
			hs_print_node(&call->out, &view, *node, most_bytes);
		return;
	}
	hs_json_graph_summary_members(&call->json, &view);
	hs_json_begin_array(&call->json, "inspected");
	hs_vector_for_each(node, nodes)
		hs_json_node(&call->json, &view, *node, most_bytes);
	hs_json_end_array(&call->json);
	hs_json_end_document(&call->json);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_input struct hs_input *input = hs_open_operand(
		call,
		HS_INPUT_GRAPH | HS_INPUT_ONE_PROCESS | HS_GRAPH_ROOT_NAMES | HS_GRAPH_CONTENTS,
		err);
	node_list nodes = { 0 };
	bool found = input && hs_input_graph(input, err);
	for (size_t i = 1; found && i < call->operands.count; i++)
		found = find_nodes(input, call->operands.items[i], &nodes, err);
	if (found)
		write_answer(call, input, &nodes);
	hs_vector_free(&nodes);
	return found && hs_input_is_sound(input, err);
}

const struct hs_command hs_command_inspect = {
	.name = "inspect",
	.summary = "show one block or root of a heap image",
	.description =
		"Shows a block's size and stack, the pointers into it and out of it, and its "
		"bytes if they were recorded. An address begins with 0x, is as it was in the "
		"process, and may lie anywhere in the block. With no address or root, it "
		"lists the roots. It takes a trace too, but must then read all of it.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe inspect server.hsi session_cache",
	                  "See where a variable points." },
			{ "heapscribe inspect server.hsi 0x55d0c8a412a0", "See one block." },
			{ 0 },
		},
	.operands = "IMAGE [ADDRESS|ROOT...]",
	.least_operands = 1,
	.most_operands = HS_ANY_NUMBER,
	.takes = HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_AT | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

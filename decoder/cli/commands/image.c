#include "decoder/graph/image.h"
#include "decoder/cli/command.h"
#include "decoder/query/snapshot.h"

static struct {
	hs_word_list roots;
} flags;

static const struct hs_option options[] = {
	{ "root", 0, "NAME", "write only what this root reaches; may be given again",
	  HS_OPTION_LIST(&flags.roots) },
	{ 0 },
};

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (!hs_refuse_terminal(call, err))
		return false;
	hs_auto_input struct hs_input *input = hs_open_operand(
		call,
		HS_INPUT_GRAPH | HS_INPUT_ONE_PROCESS | HS_GRAPH_ROOT_NAMES | HS_GRAPH_CONTENTS,
		err);
	struct hs_graph *graph = input ? hs_input_graph(input, err) : NULL;
	if (!graph)
		return false;

	hs_auto_free bool *chosen = hs_alloc(graph->node_count - graph->block_count, sizeof(bool));
	hs_vector_for_each(name, &flags.roots) {
		if (!hs_input_choose_roots(input, *name, chosen, err))
			return false;
	}
	return hs_image_write(graph, flags.roots.count ? chosen : NULL, &input->ending,
	                      call->out.file, err) &&
	       hs_input_is_sound(input, err);
}

const struct hs_command hs_command_image = {
	.name = "image",
	.summary = "write a snapshot as a file that opens without parsing",
	.description =
		"Lays the blocks of a snapshot out in breadth-first order, with each pointer "
		"rewritten to an offset, and with their stacks and the names of the roots. "
		"'leaks', 'retainers' and 'inspect' need nothing but the image, and a "
		"program of yours can map it and walk the structures.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe image server.hst -o server.hsi", "Write the last snapshot." },
			{ "heapscribe image --root session_cache server.hst -o cache.hsi",
	                  "Write only what one variable reaches." },
			{ 0 },
		},
	.operands = "TRACE|IMAGE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_OUTPUT | HS_TAKES_SYMBOLS | HS_TAKES_STRICT | HS_TAKES_AT,
	.options = options,
	.private_output = true,
	.run = run,
};

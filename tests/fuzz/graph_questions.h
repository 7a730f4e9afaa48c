/* tests/fuzz/graph_questions.h: asks of a graph all that the commands do. */
#pragma once

#include "decoder/graph/image.h"
#include "decoder/output/graph/graph.h"
#include "tests/fuzz/fuzz.h"

/* NULL if it is refused. */
static inline struct hs_graph *fuzz_open_image(FILE *file, struct hs_stacks *stacks,
                                               struct hs_ending *ending)
{
	struct hs_error err;
	hs_auto_free char *path = hs_format("/proc/self/fd/%d", fileno(file));
	fflush(file);
	return hs_image_open(path, stacks, ending, &err);
}

/* `choice` picks the node to inspect. Returns the number of blocks that `leaks` has counted. */
static inline uint64_t fuzz_ask_graph(struct hs_graph *graph, uint64_t choice)
{
	hs_auto_fclose FILE *file = fuzz_memory_file();
	const struct hs_printer out = { .file = file, .width = 80 };
	struct hs_json json = { .file = file };
	const struct hs_stack_style style = { .stacks = graph->stacks };
	const struct hs_graph_view view = { graph, &style, 2 };

	if (graph->node_count) {
		const uint32_t node = (uint32_t)(choice % graph->node_count);
		hs_graph_block_at(graph, graph->nodes[node].address);
		hs_print_node(&out, &view, node, 17);
		hs_json_node(&json, &view, node, 64);
		struct hs_suspects one = { .nearest = node };
		if (!hs_graph_is_root(graph, node))
			hs_print_chains(&out, &view, &(hs_suspects_list){ &one, 1, 1 });
	}
	hs_print_graph_summary(&out, &view);

	static struct hs_filter_rules no_rules;
	struct hs_filter filter = { .rules = &no_rules, .stacks = graph->stacks };
	struct hs_leaks leaks = hs_leaks_find(graph, &filter);
	hs_print_leaks(&out, &view, &leaks, false);
	uint64_t blocks = 0;
	for (size_t reach = 0; reach < HS_REACH_COUNT; reach++)
		blocks += leaks.totals[reach].blocks;
	hs_leaks_free(&leaks);
	hs_filter_free(&filter);

	struct hs_retainers retainers = hs_retainers_find(graph);
	hs_print_retainers(&out, &view, &retainers, 0);
	hs_retainers_free(&retainers);

	hs_suspects_list suspects = hs_suspects_of(graph, "main");
	hs_json_chains(&json, &view, &suspects);
	hs_vector_free(&suspects);
	return blocks;
}

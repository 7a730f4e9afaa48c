#include "decoder/cli/diagnostics.h"
#include "decoder/cli/heap.h"
#include "decoder/cli/trace_paths.h"
#include "decoder/output/graph.h"

enum {
	DEFAULT_TOP = 10
};

static struct {
	bool reachable;
} flags;

static const struct hs_option options[] = {
	{ "reachable", .summary = "in text, list the stacks of the reachable blocks too",
	  HS_OPTION_SWITCH(&flags.reachable) },
	{ 0 },
};

bool hs_write_leaks_of(struct hs_invocation *call, const char *path, struct hs_error *err)
{
	hs_auto_heap struct hs_input_heap heap = { 0 };
	if (!hs_input_heap_open(&heap, call, path, 0, err))
		return false;

	const struct hs_graph_view view = { heap.graph, &heap.style,
		                            hs_top_limit(call->options, DEFAULT_TOP) };
	struct hs_leaks leaks = hs_leaks_find(heap.graph, heap.filter);
	if (!heap.graph->damage) {
		hs_input_heap_begin_answer(&heap);
		if (call->options->json) {
			hs_json_leaks_members(&call->json, &view, &leaks);
			hs_json_end_document(&call->json);
		} else {
			hs_print_leaks(&call->out, &view, &leaks, flags.reachable);
		}
	}
	hs_leaks_free(&leaks);
	return hs_input_heap_is_sound(&heap, err);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_paths hs_path_list paths = { 0 };
	if (!hs_trace_paths_expand(&call->operands, &paths, err))
		return false;
	if (paths.count == 1)
		return hs_write_leaks_of(call, paths.items[0], err);

	hs_vector_for_each(path, &paths) {
		if (!hs_write_leaks_of(call, *path, err)) {
			hs_print_error(err);
			call->status = call->status == HS_STATUS_USAGE ? call->status
			                                               : HS_STATUS_UNUSABLE_FILE;
		} else if (!call->options->json) {
			hs_print(&call->out, "\n");
		}
	}
	return true;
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

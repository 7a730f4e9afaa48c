#include <inttypes.h>

#include "decoder/output/graph/graph.h"
#include "decoder/output/json/stack.h"
#include "decoder/profile/figures.h"

enum {
	MOST_GROUPS_SHOWN = 5,
	PLACE_COLUMNS = 14,
};

struct tree_printer {
	const struct hs_printer *out;
	const struct hs_graph_view *view;
	const struct hs_retainers *retainers;
	uint64_t least_bytes;
};

static size_t print_figures(const struct tree_printer *tree, struct hs_weight weight, size_t depth)
{
	size_t used = hs_print_styled(tree->out, depth ? HS_STYLE_PLAIN : HS_STYLE_FIGURE, "  %*s",
	                              HS_SIZE_COLUMNS, HS_SIZE(weight.bytes));
	return used + hs_print(tree->out, " %5s %11s  %*s",
	                       HS_PERCENT(weight.bytes, tree->retainers->reached.bytes),
	                       HS_COUNT(weight.blocks), (int)(2 * depth), "");
}

/* The recursion ends at HS_RETAINERS_MAX_DEPTH. */
static void print_groups(const struct tree_printer *tree, const struct hs_retainer *above)
{
	struct hs_graph *graph = tree->view->graph;
	const size_t most = tree->view->top == SIZE_MAX ? SIZE_MAX : MOST_GROUPS_SHOWN;
	struct hs_weight rest = { 0 };
	size_t shown = 0;

	hs_vector_for_each(index, &above->children) {
		const struct hs_retainer *group = &tree->retainers->items.items[*index];
		if ((shown || above->depth) &&
		    (shown == most || group->retained.bytes < tree->least_bytes)) {
			hs_weight_add(&rest, group->retained);
			continue;
		}
		shown++;
		const struct hs_frame frame =
			hs_allocating_frame(graph->stacks, hs_graph_stack(graph, group->node));
		size_t used = print_figures(tree, group->retained, group->depth);
		used += hs_print(tree->out, "%s from ", hs_weight_text(group->own).text);
		hs_print_frame(tree->out, tree->view->style, &frame, HS_STYLE_PLAIN, used);
		hs_print(tree->out, "\n");
		print_groups(tree, group);
	}
	if (shown && rest.blocks) {
		print_figures(tree, rest, above->depth + 1);
		hs_print_styled(tree->out, HS_STYLE_DIM, "from %s\n",
		                HS_COUNTED(above->children.count - shown, "more call"));
	}
}

void hs_print_retainers(const struct hs_printer *out, const struct hs_graph_view *view,
                        const struct hs_retainers *retainers, double least_share)
{
	const struct tree_printer tree = { out, view, retainers,
		                           hs_share_of(retainers->reached.bytes, least_share) };
	hs_print(out, "\nThe roots reach %s.", hs_weight_text(retainers->reached).text);
	if (retainers->lost.blocks)
		hs_print(out, " Lost, and shown by 'leaks': %s.",
		         hs_weight_text(retainers->lost).text);
	hs_print(out, "\n");
	if (!retainers->reached.blocks)
		return;
	hs_print_heading(out, "  %*s %5s %11s  %s", HS_SIZE_COLUMNS, "retained", "", "blocks",
	                 "root, and what hangs from it alone");

	struct hs_weight rest = { 0 };
	size_t shown = 0;
	hs_vector_for_each(index, &retainers->roots) {
		const struct hs_retainer *root = &retainers->items.items[*index];
		if (shown == view->top || (!root->retained.blocks && view->top != SIZE_MAX)) {
			hs_weight_add(&rest, root->retained);
			continue;
		}
		shown++;
		hs_print_node_line(out, view, root->node, print_figures(&tree, root->retained, 0));
		print_groups(&tree, root);
	}
	if (rest.blocks) {
		print_figures(&tree, rest, 0);
		hs_print_styled(out, HS_STYLE_DIM, "%s (--top 0 shows all)\n",
		                HS_COUNTED(retainers->roots.count - shown, "more root"));
	}

	const struct hs_retainer *shared = &retainers->items.items[retainers->shared];
	if (shared->retained.blocks) {
		print_figures(&tree, shared->retained, 0);
		hs_print_styled(out, HS_STYLE_NAME, "held by several roots");
		hs_print_styled(out, HS_STYLE_DIM, "  (--why FUNCTION shows a chain)\n");
		print_groups(&tree, shared);
	}
}

static void write_retainer(struct hs_json *json, const struct hs_graph_view *view,
                           const struct hs_retainers *retainers, const struct hs_retainer *above)
{
	struct hs_graph *graph = view->graph;
	hs_json_uint(json, "retained_bytes", above->retained.bytes);
	hs_json_uint(json, "retained_blocks", above->retained.blocks);
	hs_json_begin_array(json, "holds");
	for (size_t i = 0; i < HS_MIN(above->children.count, view->top); i++) {
		const struct hs_retainer *group = &retainers->items.items[above->children.items[i]];
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, "bytes", group->own.bytes);
		hs_json_uint(json, "blocks", group->own.blocks);
		hs_json_address(json, "address", graph->nodes[group->node].address);
		hs_json_stack_members(json, graph->stacks, hs_graph_stack(graph, group->node));
		write_retainer(json, view, retainers, group);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_json_retainers_members(struct hs_json *json, const struct hs_graph_view *view,
                               const struct hs_retainers *retainers)
{
	hs_json_weight(json, "reached", retainers->reached);
	hs_json_weight(json, "lost", retainers->lost);
	hs_json_begin_array(json, "roots");
	for (size_t i = 0; i < HS_MIN(retainers->roots.count, view->top); i++) {
		const struct hs_retainer *root = &retainers->items.items[retainers->roots.items[i]];
		hs_json_begin_object(json, NULL);
		hs_json_root_members(json, view->graph, root->node);
		write_retainer(json, view, retainers, root);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_json_begin_object(json, "shared");
	write_retainer(json, view, retainers, &retainers->items.items[retainers->shared]);
	hs_json_end_object(json);
}

/* The node that holds the link's pointer. */
static uint32_t source_of(const struct hs_graph *graph, const struct hs_chain_link *link)
{
	return link->pointer == HS_NO_NODE ? HS_NO_NODE : hs_graph_source(graph, link->pointer);
}

static void print_link(const struct hs_printer *out, const struct hs_graph_view *view,
                       const struct hs_chain_link *link)
{
	struct hs_graph *graph = view->graph;
	const bool is_direct = link->pointer != HS_NO_NODE;
	if (link->skipped)
		hs_print_styled(out, HS_STYLE_DIM, "  %*s    ... through %s of the same kinds\n",
		                PLACE_COLUMNS, "", HS_COUNTED(link->skipped, "more block"));

	size_t used = hs_print(
		out, "  %*s -> ", PLACE_COLUMNS,
		is_direct ? hs_pointer_place_text(graph, source_of(graph, link), link->pointer).text
			  : "...");
	if (is_direct && graph->pointers[link->pointer].displacement)
		used += hs_print(out, "byte %" PRIu64 " of ",
		                 hs_graph_displacement(graph, link->pointer));
	hs_print_node_line(out, view, link->node, used);
}

void hs_print_chains(const struct hs_printer *out, const struct hs_graph_view *view,
                     const hs_suspects_list *list)
{
	struct hs_graph *graph = view->graph;
	for (size_t i = 0; i < HS_MIN(list->count, view->top); i++) {
		const struct hs_suspects *suspects = &list->items[i];
		hs_chain chain = hs_chain_to(graph, suspects->nearest);
		hs_print_heading(out, "%s, %s%s", hs_weight_text(suspects->weight).text,
		                 suspects->weight.blocks > 1 ? "of which the nearest is " : "",
		                 hs_reach_text(hs_graph_reach(graph, suspects->nearest)));

		const uint32_t first = chain.items[0].node;
		hs_print_node_line(
			out, view, first,
			hs_print(out, "  %s",
		                 hs_graph_is_root(graph, first) ? "" : "no root reaches "));
		for (size_t k = 1; k < chain.count; k++)
			print_link(out, view, &chain.items[k]);
		hs_vector_free(&chain);
	}
	if (list->count > view->top)
		hs_print_styled(out, HS_STYLE_DIM, "\nand %s (--top 0 shows all)\n",
		                HS_COUNTED(list->count - view->top, "more chain"));
}

void hs_json_chains(struct hs_json *json, const struct hs_graph_view *view,
                    const hs_suspects_list *list)
{
	struct hs_graph *graph = view->graph;
	hs_json_begin_array(json, "chains");
	for (size_t i = 0; i < HS_MIN(list->count, view->top); i++) {
		const struct hs_suspects *suspects = &list->items[i];
		hs_chain chain = hs_chain_to(graph, suspects->nearest);
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "kind",
		               hs_reach_key(hs_graph_reach(graph, suspects->nearest)));
		hs_json_uint(json, "bytes", suspects->weight.bytes);
		hs_json_uint(json, "blocks", suspects->weight.blocks);
		hs_json_begin_array(json, "links");
		hs_vector_for_each(link, &chain) {
			hs_json_begin_object(json, NULL);
			hs_json_uint(json, "skipped_blocks", link->skipped);
			hs_json_pointer_members(json, graph, source_of(graph, link), link->pointer);
			hs_json_node_members(json, graph, link->node);
			hs_json_end_object(json);
		}
		hs_json_end_array(json);
		hs_json_end_object(json);
		hs_vector_free(&chain);
	}
	hs_json_end_array(json);
}

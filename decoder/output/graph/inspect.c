#include <inttypes.h>

#include "decoder/graph/image.h"
#include "decoder/output/graph/graph.h"
#include "decoder/output/json/stack.h"

enum {
	ROW_BYTES = 16,
	PLACE_COLUMNS = 14,
};

static uint32_t length_of(struct hs_span span)
{
	return span.end - span.first;
}

/* The part of it that is to be shown. */
static struct hs_span top_of(const struct hs_graph_view *view, struct hs_span span)
{
	return (struct hs_span){ span.first,
		                 span.first + (uint32_t)HS_MIN(length_of(span), view->top) };
}

static void print_rest(const struct hs_printer *out, const struct hs_graph_view *view,
                       struct hs_span span)
{
	if (length_of(span) > view->top)
		hs_print_styled(out, HS_STYLE_DIM, "  and %s more (--top 0 shows all)\n",
		                HS_COUNT(length_of(span) - view->top));
}

void hs_print_graph_summary(const struct hs_printer *out, const struct hs_graph_view *view)
{
	struct hs_graph *graph = view->graph;
	const struct hs_span roots = { graph->block_count, graph->node_count };
	hs_print(out, "\n%s, %s and %s. The blocks' bytes were %srecorded.\n",
	         HS_COUNTED(graph->block_count, "block"), HS_COUNTED(length_of(roots), "root"),
	         HS_COUNTED(graph->pointer_count, "pointer"),
	         graph->snapshot.note.has_contents ? "" : "not ");

	if (length_of(roots))
		hs_print_heading(out, "  %10s  root", "pointers");
	for (uint32_t node = roots.first; node < top_of(view, roots).end; node++)
		hs_print_node_line(out, view, node,
		                   hs_print(out, "  %10s  ",
		                            HS_COUNT(length_of(hs_graph_pointers(graph, node)))));
	print_rest(out, view, roots);
}

void hs_json_graph_summary_members(struct hs_json *json, const struct hs_graph_view *view)
{
	struct hs_graph *graph = view->graph;
	const struct hs_span roots =
		top_of(view, (struct hs_span){ graph->block_count, graph->node_count });

	hs_json_uint(json, "blocks", graph->block_count);
	hs_json_uint(json, "pointers", graph->pointer_count);
	hs_json_begin_array(json, "roots");
	for (uint32_t node = roots.first; node < roots.end; node++) {
		hs_json_begin_object(json, NULL);
		hs_json_root_members(json, graph, node);
		hs_json_uint(json, "pointers", length_of(hs_graph_pointers(graph, node)));
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

static void print_pointers_out(const struct hs_printer *out, const struct hs_graph_view *view,
                               uint32_t node)
{
	struct hs_graph *graph = view->graph;
	const struct hs_span span = hs_graph_pointers(graph, node);

	hs_print_heading(out, "%s out", HS_COUNTED(length_of(span), "pointer"));
	for (uint32_t pointer = span.first; pointer < top_of(view, span).end; pointer++) {
		size_t used = hs_print(out, "  %*s -> ", PLACE_COLUMNS,
		                       hs_pointer_place_text(graph, node, pointer).text);
		if (graph->pointers[pointer].displacement)
			used += hs_print(out, "byte %" PRIu64 " of ",
			                 hs_graph_displacement(graph, pointer));
		hs_print_node_line(out, view, hs_graph_target(graph, pointer), used);
	}
	print_rest(out, view, span);
}

static void print_pointers_in(const struct hs_printer *out, const struct hs_graph_view *view,
                              uint32_t block)
{
	struct hs_graph *graph = view->graph;
	const struct hs_span span = hs_graph_incoming(graph, block);

	hs_print_heading(out, "%s in", HS_COUNTED(length_of(span), "pointer"));
	for (uint32_t index = span.first; index < top_of(view, span).end; index++) {
		const uint32_t pointer = hs_graph_incoming_pointer(graph, index);
		const uint32_t source = hs_graph_source(graph, pointer);
		size_t used = hs_print(out, "  %*s", PLACE_COLUMNS,
		                       hs_pointer_place_text(graph, source, pointer).text);
		if (graph->pointers[pointer].displacement)
			used += hs_print(out, " (to byte %" PRIu64 ")",
			                 hs_graph_displacement(graph, pointer));
		hs_print_node_line(out, view, source, used + hs_print(out, " in "));
	}
	print_rest(out, view, span);
}

/* How much of the block is to be shown. A damaged size counts as none. */
static uint64_t shown_bytes(struct hs_graph *graph, uint32_t block, uint64_t most_bytes)
{
	uint8_t none;
	hs_graph_read(graph, block, 0, &none, 0);
	return graph->damage ? 0 : HS_MIN(graph->nodes[block].size, most_bytes);
}

static void print_bytes(const struct hs_printer *out, struct hs_graph *graph, uint32_t block,
                        uint64_t most_bytes)
{
	const uint64_t shown = shown_bytes(graph, block, most_bytes);
	hs_print_heading(out, "Bytes");
	for (uint64_t offset = 0; offset < shown; offset += ROW_BYTES) {
		uint8_t row[ROW_BYTES];
		char text[ROW_BYTES + 1] = "";
		const size_t size = HS_MIN(shown - offset, sizeof(row));
		hs_graph_read(graph, block, offset, row, size);

		hs_print_styled(out, HS_STYLE_DIM, "  %6" PRIu64 " ", offset);
		for (size_t i = 0; i < size; i++) {
			hs_print(out, " %02x", row[i]);
			text[i] = (char)(row[i] >= ' ' && row[i] <= '~' ? row[i] : '.');
		}
		hs_print(out, "%*s  %s\n", (int)(3 * (ROW_BYTES - size)), "", text);
	}
	if (shown < graph->nodes[block].size)
		hs_print_styled(out, HS_STYLE_DIM, "  and %s more (--bytes 0 shows all)\n",
		                HS_SIZE(graph->nodes[block].size - shown));
}

void hs_print_node(const struct hs_printer *out, const struct hs_graph_view *view, uint32_t node,
                   uint64_t most_bytes)
{
	struct hs_graph *graph = view->graph;
	const struct hs_node *block = &graph->nodes[node];
	if (hs_graph_is_root(graph, node)) {
		hs_print_node_line(out, view, node, hs_print(out, "\nRoot "));
		print_pointers_out(out, view, node);
		return;
	}

	hs_print_heading(out, "Block 0x%" PRIx64 ": %s from %s, %s", block->address,
	                 HS_COUNTED(block->size, "byte"), hs_function_name(block->function),
	                 hs_reach_text(hs_graph_reach(graph, node)));
	hs_print_stack(out, view->style, hs_graph_stack(graph, node), hs_print(out, "  "));
	print_pointers_in(out, view, node);
	print_pointers_out(out, view, node);
	if (graph->snapshot.note.has_contents)
		print_bytes(out, graph, node, most_bytes);
}

static void write_pointer(struct hs_json *json, struct hs_graph *graph, uint32_t source,
                          uint32_t pointer, uint32_t far_end)
{
	hs_json_begin_object(json, NULL);
	hs_json_pointer_members(json, graph, source, pointer);
	hs_json_node_members(json, graph, far_end);
	hs_json_end_object(json);
}

static void write_bytes(struct hs_json *json, struct hs_graph *graph, uint32_t block,
                        uint64_t most_bytes)
{
	if (!graph->snapshot.note.has_contents) {
		hs_json_null(json, "bytes");
		return;
	}
	const size_t size = shown_bytes(graph, block, most_bytes);
	hs_auto_free uint8_t *bytes = hs_alloc(size + 1, 1);
	hs_auto_free char *digits = hs_alloc(size + 1, 2);
	hs_graph_read(graph, block, 0, bytes, size);
	for (size_t i = 0; i < size; i++)
		snprintf(digits + 2 * i, 3, "%02x", bytes[i]);
	hs_json_string(json, "bytes", digits);
}

static void write_block_members(struct hs_json *json, const struct hs_graph_view *view,
                                uint32_t block, uint64_t most_bytes)
{
	struct hs_graph *graph = view->graph;
	const struct hs_span span = top_of(view, hs_graph_incoming(graph, block));

	hs_json_string(json, "kind", hs_reach_key(hs_graph_reach(graph, block)));
	hs_json_string(json, "function", hs_function_name(graph->nodes[block].function));
	hs_json_stack_members(json, graph->stacks, hs_graph_stack(graph, block));
	write_bytes(json, graph, block, most_bytes);
	hs_json_begin_array(json, "pointers_in");
	for (uint32_t index = span.first; index < span.end; index++) {
		const uint32_t pointer = hs_graph_incoming_pointer(graph, index);
		const uint32_t source = hs_graph_source(graph, pointer);
		write_pointer(json, graph, source, pointer, source);
	}
	hs_json_end_array(json);
}

void hs_json_node(struct hs_json *json, const struct hs_graph_view *view, uint32_t node,
                  uint64_t most_bytes)
{
	struct hs_graph *graph = view->graph;
	const struct hs_span span = top_of(view, hs_graph_pointers(graph, node));

	hs_json_begin_object(json, NULL);
	hs_json_node_members(json, graph, node);
	hs_json_uint_or_null(json, "image_offset",
	                     graph->image ? hs_image_offset(graph->image, node) : 0, graph->image);
	if (!hs_graph_is_root(graph, node))
		write_block_members(json, view, node, most_bytes);
	hs_json_begin_array(json, "pointers_out");
	for (uint32_t pointer = span.first; pointer < span.end; pointer++)
		write_pointer(json, graph, node, pointer, hs_graph_target(graph, pointer));
	hs_json_end_array(json);
	hs_json_end_object(json);
}

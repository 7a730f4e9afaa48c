#include <inttypes.h>

#include "decoder/graph/registers.h"
#include "decoder/output/graph/graph.h"
#include "decoder/output/json/stack.h"

struct hs_short_text hs_weight_text(struct hs_weight weight)
{
	struct hs_short_text result;
	snprintf(result.text, sizeof(result.text), "%.16s in %.40s", HS_SIZE(weight.bytes),
	         HS_COUNTED(weight.blocks, "block"));
	return result;
}

static void print_root(const struct hs_printer *out, const struct hs_graph_view *view,
                       uint32_t node, size_t used)
{
	const struct hs_root_name root = hs_graph_root(view->graph, node);
	const struct hs_frame place = { .function = root.kind == HS_ROOT_DATA ? NULL : root.name,
		                        .file = root.file,
		                        .line = root.line,
		                        .module = root.module };
	hs_auto_free char *text = hs_frame_place(view->style, &place);

	used += hs_print_fitted(out, HS_STYLE_NAME, root.name, hs_printer_room(out, used));
	if (*text)
		hs_print_fitted(out, HS_STYLE_DIM, text,
		                hs_printer_room(out, used + hs_print(out, "  ")));
}

static struct hs_frame allocating_frame(struct hs_graph *graph, uint32_t block)
{
	return hs_allocating_frame(graph->stacks, hs_graph_stack(graph, block));
}

void hs_print_node_line(const struct hs_printer *out, const struct hs_graph_view *view,
                        uint32_t node, size_t used)
{
	struct hs_graph *graph = view->graph;
	if (hs_graph_is_root(graph, node)) {
		print_root(out, view, node, used);
	} else {
		const struct hs_frame frame = allocating_frame(graph, node);
		used += hs_print(out, "0x%" PRIx64 "  %s from ", graph->nodes[node].address,
		                 HS_SIZE(graph->nodes[node].size));
		hs_print_frame(out, view->style, &frame, HS_STYLE_PLAIN, used);
	}
	hs_print(out, "\n");
}

struct hs_short_text hs_pointer_place_text(struct hs_graph *graph, uint32_t node, uint32_t pointer)
{
	const uint64_t at = graph->pointers[pointer].at;
	const enum hs_root_kind kind =
		hs_graph_is_root(graph, node) ? hs_graph_root(graph, node).kind : HS_ROOT_GLOBAL;
	struct hs_short_text result;

	if (kind == HS_ROOT_REGISTERS)
		snprintf(result.text, sizeof(result.text), "%s",
		         hs_register_name(graph->process->machine, at));
	else
		snprintf(result.text, sizeof(result.text),
		         kind == HS_ROOT_GLOBAL ? "+%" PRIu64 : "0x%" PRIx64, at);
	return result;
}

void hs_json_weight(struct hs_json *json, const char *key, struct hs_weight weight)
{
	hs_json_begin_object(json, key);
	hs_json_uint(json, "bytes", weight.bytes);
	hs_json_uint(json, "blocks", weight.blocks);
	hs_json_end_object(json);
}

void hs_json_root_members(struct hs_json *json, struct hs_graph *graph, uint32_t node)
{
	static const char *const kinds[HS_ROOT_KIND_COUNT] = { "variable",  "data", "stack",
		                                               "registers", "tls",  "mapping",
		                                               "other" };
	const struct hs_root_name root = hs_graph_root(graph, node);
	hs_json_string(json, "name", root.name);
	hs_json_string(json, "kind", kinds[root.kind]);
	hs_json_string(json, "file", root.file);
	hs_json_uint_or_null(json, "line", root.line, root.line != 0);
	hs_json_string(json, "module", root.module);
}

void hs_json_node_members(struct hs_json *json, struct hs_graph *graph, uint32_t node)
{
	if (hs_graph_is_root(graph, node)) {
		hs_json_begin_object(json, "root");
		hs_json_root_members(json, graph, node);
		hs_json_end_object(json);
		hs_json_null(json, "address");
		hs_json_null(json, "size");
		hs_json_null(json, "location");
		return;
	}
	const struct hs_frame frame = allocating_frame(graph, node);
	hs_json_null(json, "root");
	hs_json_address(json, "address", graph->nodes[node].address);
	hs_json_uint(json, "size", graph->nodes[node].size);
	hs_json_frame(json, "location", &frame);
}

void hs_json_pointer_members(struct hs_json *json, struct hs_graph *graph, uint32_t node,
                             uint32_t pointer)
{
	const bool is_known = pointer != HS_NO_NODE;
	hs_json_string(json, "at",
	               is_known ? hs_pointer_place_text(graph, node, pointer).text : NULL);
	hs_json_uint_or_null(json, "displacement",
	                     is_known ? hs_graph_displacement(graph, pointer) : 0, is_known);
}

#include "decoder/graph/graph.h"

void hs_graph_free(struct hs_graph *graph)
{
	if (!graph)
		return;
	if (graph->image) {
		graph->access->close(graph->image);
	} else {
		const void *tables[] = {
			graph->nodes,    graph->pointers, graph->roots,
			graph->parents,  graph->strings,  graph->first_incoming,
			graph->incoming, graph->order,    graph->snapshot.note.name.bytes
		};
		for (size_t i = 0; i < HS_COUNT_OF(tables); i++)
			free((void *)tables[i]);
	}
	hs_vector_for_each(piece, &graph->contents)
		free(piece->bytes);
	hs_vector_free(&graph->contents);
	hs_vector_free(&graph->threads);
	hs_vector_free(&graph->leaked_ranges);
	hs_hash_map_free(&graph->far_displacements);
	free(graph);
}

void hs_graph_check_spans(struct hs_graph *graph)
{
	for (uint32_t node = 0; node < graph->node_count; node++)
		hs_graph_pointers(graph, node);
}

uint32_t hs_graph_parent(struct hs_graph *graph, uint32_t block)
{
	enum hs_reach reach = hs_graph_reach(graph, block);
	if (reach == HS_DEFINITELY_LOST)
		return HS_NO_NODE;

	/* In an image a parent comes first, so no chain can go round in a circle. */
	uint32_t parent = graph->parents[block];
	bool is_sound = hs_graph_is_root(graph, parent)
	                        ? parent < graph->node_count && reach != HS_INDIRECTLY_LOST
	                        : !graph->image || parent < block;
	return hs_graph_expect(graph, is_sound, "a block has no parent") ? parent : HS_NO_NODE;
}

uint32_t hs_graph_source(const struct hs_graph *graph, uint32_t pointer)
{
	uint32_t node = 0;
	for (uint32_t count = graph->node_count; count > 1; count -= count / 2)
		node += graph->nodes[node + count / 2].first_pointer <= pointer ? count / 2 : 0;
	return node;
}

uint64_t hs_graph_displacement(struct hs_graph *graph, uint32_t pointer)
{
	if (graph->pointers[pointer].displacement != HS_FAR_DISPLACEMENT)
		return graph->pointers[pointer].displacement;
	return graph->image ? graph->access->displacement(graph, pointer)
	                    : *hs_hash_map_find(&graph->far_displacements, pointer);
}

uint32_t hs_graph_stack(struct hs_graph *graph, uint32_t block)
{
	uint32_t stack = graph->nodes[block].stack;
	if (!graph->image)
		return stack;
	stack = graph->access->stack(graph, stack);
	hs_stack_set_function(graph->stacks, stack, graph->nodes[block].function % HS_FN_LIMIT);
	return stack;
}

const char *hs_graph_string(struct hs_graph *graph, uint32_t offset)
{
	return offset && hs_graph_expect(graph, offset < graph->string_bytes,
	                                 "a name lies outside the strings")
	               ? graph->strings + offset
	               : NULL;
}

struct hs_root_name hs_graph_root(struct hs_graph *graph, uint32_t node)
{
	const struct hs_root *root = &graph->roots[node - graph->block_count];
	const char *name = hs_graph_string(graph, root->name);
	return (struct hs_root_name){
		.kind = root->kind < HS_ROOT_KIND_COUNT ? root->kind : HS_ROOT_OTHER,
		.name = name ? name : "",
		.file = hs_graph_string(graph, root->file),
		.line = root->line,
		.module = hs_graph_string(graph, root->module),
	};
}

bool hs_graph_root_is_named(struct hs_graph *graph, uint32_t node, const char *name)
{
	const struct hs_root_name root = hs_graph_root(graph, node);
	if (root.kind != HS_ROOT_GLOBAL)
		return strcmp(root.name, name) == 0;

	const size_t length = strlen(name);
	for (const char *part = root.name;; part += strlen("::")) {
		if (strncmp(part, name, length) == 0 && strchr(".[@", part[length]))
			return true;
		part = strstr(part, "::");
		if (!part)
			return false;
	}
}

uint32_t hs_graph_block_of_rank(struct hs_graph *graph, uint32_t rank)
{
	uint32_t block = graph->by_address ? graph->by_address[rank] : rank;
	return hs_graph_expect(graph, block < graph->block_count, "the index leads to no block")
	               ? block
	               : 0;
}

uint32_t hs_graph_block_at(struct hs_graph *graph, uint64_t address)
{
	if (!graph->block_count)
		return HS_NO_NODE;
	uint32_t rank = 0;
	for (uint32_t count = graph->block_count; count > 1; count -= count / 2) {
		if (graph->nodes[hs_graph_block_of_rank(graph, rank + count / 2)].address <=
		    address)
			rank += count / 2;
	}
	uint32_t block = hs_graph_block_of_rank(graph, rank);
	return hs_node_holds(&graph->nodes[block], address) ? block : HS_NO_NODE;
}

uint32_t *hs_index_incoming(const void *targets, size_t stride_bytes, uint32_t pointer_count,
                            uint32_t *first, uint32_t block_count)
{
	uint32_t *incoming = hs_alloc_table(pointer_count, sizeof(*incoming));
	const char *bytes = targets;

	for (uint32_t pointer = 0; pointer < pointer_count; pointer++)
		first[*(const uint32_t *)(bytes + pointer * stride_bytes)]++;
	for (uint32_t block = 1; block <= block_count; block++)
		first[block] += first[block - 1];
	for (uint32_t pointer = pointer_count; pointer-- > 0;)
		incoming[--first[*(const uint32_t *)(bytes + pointer * stride_bytes)]] = pointer;
	return incoming;
}

static void index_incoming(struct hs_graph *graph)
{
	uint32_t *first = hs_alloc((size_t)graph->block_count + 1, sizeof(*first));
	graph->incoming = hs_index_incoming(graph->pointers ? &graph->pointers->target : NULL,
	                                    sizeof(*graph->pointers), graph->pointer_count, first,
	                                    graph->block_count);
	graph->first_incoming = first;
}

struct hs_span hs_graph_incoming(struct hs_graph *graph, uint32_t block)
{
	if (!graph->first_incoming)
		index_incoming(graph);
	const struct hs_span span = { graph->first_incoming[block],
		                      graph->first_incoming[block + 1] };
	return hs_graph_expect(graph, span.first <= span.end && span.end <= graph->pointer_count,
	                       "the pointers to a block lie outside their table")
	               ? span
	               : (struct hs_span){ 0 };
}

uint32_t hs_graph_incoming_pointer(struct hs_graph *graph, uint32_t index)
{
	uint32_t pointer = graph->incoming[index];
	return hs_graph_expect(graph, pointer < graph->pointer_count,
	                       "the index leads to no pointer")
	               ? pointer
	               : 0;
}

static void read_contents(const hs_memory_pieces *contents, uint64_t address, uint8_t *bytes,
                          size_t size)
{
	size_t index = 0;
	for (size_t count = contents->count; count > 1; count -= count / 2)
		index += contents->items[index + count / 2].address <= address ? count / 2 : 0;

	for (; index < contents->count && contents->items[index].address < address + size;
	     index++) {
		const struct hs_memory_piece *piece = &contents->items[index];
		uint64_t start = HS_MAX(piece->address, address);
		uint64_t end = HS_MIN(piece->address + piece->size, address + size);
		if (start < end)
			memcpy(bytes + (start - address), piece->bytes + (start - piece->address),
			       end - start);
	}
}

void hs_graph_read(struct hs_graph *graph, uint32_t block, uint64_t offset, void *bytes,
                   size_t size)
{
	memset(bytes, 0, size);
	if (graph->image)
		graph->access->read(graph, block, offset, bytes, size);
	else
		read_contents(&graph->contents, graph->nodes[block].address + offset, bytes, size);
}

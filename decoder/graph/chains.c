#include "decoder/graph/chains.h"

#include "decoder/graph/reach.h"
#include "decoder/graph/retainers.h"

enum {
	MAX_UNFOLDED_LINKS = 8
};

static uint32_t pointer_between(struct hs_graph *graph, uint32_t source, uint32_t target)
{
	const struct hs_span span = hs_graph_pointers(graph, source);
	uint32_t found = HS_NO_NODE;
	for (uint32_t pointer = span.first; pointer < span.end; pointer++) {
		if (graph->pointers[pointer].target != target)
			continue;
		if (!graph->pointers[pointer].is_interior)
			return pointer;
		found = HS_MIN(found, pointer);
	}
	return found;
}

/* Says whether a block of the same call has been met before. */
static bool is_repeat(struct hs_graph *graph, struct hs_hash_map *met, uint32_t block)
{
	bool is_new_stack, is_new_call = false;
	hs_hash_map_put(&met[0], graph->nodes[block].stack, &is_new_stack);
	if (is_new_stack)
		hs_hash_map_put(&met[1], hs_graph_call_key(graph, block), &is_new_call);
	return !is_new_call;
}

hs_chain hs_chain_to(struct hs_graph *graph, uint32_t block)
{
	HS_VECTOR(uint32_t) way = { 0 };
	for (uint32_t node = block; node != HS_NO_NODE;) {
		hs_vector_push(&way, node);
		node = hs_graph_is_root(graph, node) ? HS_NO_NODE : hs_graph_parent(graph, node);
	}

	hs_chain chain = { 0 };
	struct hs_hash_map met[2] = { 0 };
	uint32_t skipped = 0;
	for (size_t i = way.count; i-- > 0;) {
		const uint32_t node = way.items[i];
		if (way.count > MAX_UNFOLDED_LINKS && !hs_graph_is_root(graph, node) &&
		    is_repeat(graph, met, node) && i > 0) {
			skipped++;
			continue;
		}
		hs_vector_push(&chain,
		               { node,
		                 i + 1 < way.count ? pointer_between(graph, way.items[i + 1], node)
		                                   : HS_NO_NODE,
		                 skipped });
		skipped = 0;
	}
	hs_hash_map_free(&met[0]);
	hs_hash_map_free(&met[1]);
	hs_vector_free(&way);
	return chain;
}

static bool names_function(const char *name, const char *function)
{
	return name && strcmp(name, function) == 0;
}

static bool stack_has(struct hs_stacks *stacks, uint32_t stack, const char *function)
{
	struct hs_frame frame;
	for (struct hs_frame_cursor at = hs_all_frames_of(stack);
	     hs_frame_next(stacks, &at, &frame);) {
		if (names_function(frame.function, function) ||
		    names_function(hs_frame_short_name(stacks, &frame), function))
			return true;
	}
	return false;
}

static int compare_suspects(const void *left, const void *right)
{
	const struct hs_suspects *a = left, *b = right;
	int order = hs_weight_compare(a->weight, b->weight);
	return order ? order : hs_compare_u64(a->nearest, b->nearest);
}

struct origin {
	uint32_t root; /* HS_NO_NODE for all that is lost. */
	uint32_t distance;
};

static struct origin origin_of(const struct hs_graph *graph, const struct origin *origins,
                               uint32_t parent)
{
	if (hs_graph_is_root(graph, parent))
		return (struct origin){ parent, 1 };
	return (struct origin){ origins[parent].root, origins[parent].distance + 1 };
}

hs_suspects_list hs_suspects_of(struct hs_graph *graph, const char *function)
{
	struct stack_facts {
		bool is_known;
		bool matches;
		uint64_t call;
	};
	HS_VECTOR(struct stack_facts) facts_by_stack = { 0 };
	hs_auto_free struct origin *origins = hs_alloc(graph->block_count, sizeof(*origins));
	struct hs_walk walk = hs_walk_graph(graph, NULL);
	struct hs_pair_table keys = { 0 };
	hs_suspects_list list = { 0 };

	for (uint32_t i = 0; i < walk.count; i++) {
		const uint32_t block = walk.order[i], stack = hs_graph_stack(graph, block);
		const struct origin origin = origins[block] =
			origin_of(graph, origins, walk.parents[block]);
		struct stack_facts *facts = hs_vector_at_grown(&facts_by_stack, stack);
		if (!facts->is_known)
			*facts = (struct stack_facts){ true,
				                       stack_has(graph->stacks, stack, function),
				                       hs_graph_call_key(graph, block) };
		if (!facts->matches)
			continue;

		struct hs_suspects *suspects = hs_vector_at_grown(
			&list, hs_pair_table_id(&keys, origin.root, facts->call));
		if (!suspects->weight.blocks || origin.distance < suspects->distance) {
			suspects->nearest = block;
			suspects->distance = origin.distance;
		}
		hs_weight_add(&suspects->weight, hs_graph_weight(graph, block));
	}
	hs_vector_sort(&list, compare_suspects);
	hs_vector_free(&facts_by_stack);
	hs_pair_table_free(&keys);
	hs_walk_free(&walk);
	return list;
}

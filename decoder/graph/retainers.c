#include "decoder/graph/retainers.h"

#include "decoder/graph/dominators.h"

struct part {
	uint64_t bytes;
	uint32_t largest_plus_one;
};

struct grouper {
	struct hs_graph *graph;
	struct hs_retainers result;
	HS_VECTOR(uint64_t) call_by_group;
	HS_VECTOR(uint64_t) call_by_stack; /* Plus one. */
	struct hs_pair_table steps; /* (group, call), with the group that follows plus one. */
	struct hs_pair_table parts; /* (group, stack) */
	HS_VECTOR(struct part) part_by_id;
};

uint64_t hs_graph_call_key(struct hs_graph *graph, uint32_t block)
{
	const struct hs_frame_cursor caller =
		hs_frames_of(graph->stacks, hs_graph_stack(graph, block));
	return hs_pair_key(hs_stack_location(graph->stacks, caller.stack), caller.index);
}

static uint32_t add_group(struct grouper *grouper, uint32_t node, uint32_t parent, uint64_t call)
{
	struct hs_retainers *result = &grouper->result;
	const uint32_t index = (uint32_t)result->items.count;
	const bool is_top = parent == HS_NO_NODE;

	hs_vector_push(&result->items,
	               { .node = node,
	                 .parent = is_top ? index : parent,
	                 .depth = is_top ? 0 : result->items.items[parent].depth + 1 });
	hs_vector_push(&grouper->call_by_group, call);
	if (!is_top)
		hs_vector_push(&result->items.items[parent].children, index);
	return index;
}

static uint32_t choose_group(struct grouper *grouper, uint32_t above, uint32_t block, uint64_t call)
{
	const struct hs_retainer *items = grouper->result.items.items;
	for (uint32_t group = above; items[group].depth; group = items[group].parent) {
		if (grouper->call_by_group.items[group] == call)
			return group;
	}
	return items[above].depth == HS_RETAINERS_MAX_DEPTH
	               ? above
	               : add_group(grouper, block, above, call);
}

static uint32_t add_block(struct grouper *grouper, uint32_t above, uint32_t block)
{
	struct hs_graph *graph = grouper->graph;
	uint64_t *known = hs_vector_at_grown(&grouper->call_by_stack, hs_graph_stack(graph, block));
	if (!*known)
		*known = hs_graph_call_key(graph, block) + 1;

	uint32_t step = hs_pair_table_id(&grouper->steps, above, *known);
	uint32_t *group_plus_one = &grouper->steps.pairs.items[step].extra;
	if (!*group_plus_one)
		*group_plus_one = choose_group(grouper, above, block, *known) + 1;

	const uint32_t index = *group_plus_one - 1;
	struct hs_retainer *group = &grouper->result.items.items[index];
	hs_weight_add(&group->own, hs_graph_weight(graph, block));
	if (grouper->call_by_group.items[index] != *known)
		return index;

	struct part *part = hs_vector_at_grown(
		&grouper->part_by_id,
		hs_pair_table_id(&grouper->parts, index, hs_graph_stack(graph, block)));
	part->bytes += graph->nodes[block].size;
	if (!part->largest_plus_one ||
	    graph->nodes[block].size > graph->nodes[part->largest_plus_one - 1].size)
		part->largest_plus_one = block + 1;
	if (part->bytes >= group->stack_bytes) {
		group->stack_bytes = part->bytes;
		group->node = part->largest_plus_one - 1;
	}
	return index;
}

static int compare_indexes(const void *left, const void *right, void *retainers)
{
	const struct hs_retainer *items = retainers;
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = hs_weight_compare(items[a].retained, items[b].retained);
	return order ? order : hs_compare_u64(a, b);
}

static void add_up(struct hs_retainers *result)
{
	struct hs_retainer *items = result->items.items;
	for (size_t i = result->items.count; i-- > 0;) {
		struct hs_retainer *item = &items[i];
		hs_weight_add(&item->retained, item->own);
		hs_weight_add(item->depth ? &items[item->parent].retained : &result->reached,
		              item->retained);
		if (item->children.count)
			qsort_r(item->children.items, item->children.count, sizeof(uint32_t),
			        compare_indexes, items);
	}
	if (result->roots.count)
		qsort_r(result->roots.items, result->roots.count, sizeof(uint32_t), compare_indexes,
		        items);
}

struct hs_retainers hs_retainers_find(struct hs_graph *graph)
{
	struct grouper grouper = { .graph = graph };
	struct hs_retainers *result = &grouper.result;
	struct hs_dominators tree = hs_dominators_find(graph);

	/* A place's parent is read just before its group is known, so the two share an array. */
	uint32_t *groups = tree.parents;
	groups[0] = result->shared = add_group(&grouper, HS_NO_NODE, HS_NO_NODE, 0);
	for (uint32_t place = 1; place < tree.count; place++) {
		const uint32_t node = tree.nodes[place];
		if (hs_graph_is_root(graph, node)) {
			groups[place] = add_group(&grouper, node, HS_NO_NODE, 0);
			hs_vector_push(&result->roots, groups[place]);
		} else {
			groups[place] = add_block(&grouper, groups[tree.parents[place]], node);
		}
	}
	add_up(result);

	for (uint32_t block = 0; block < graph->block_count; block++) {
		if (hs_graph_reach(graph, block) < HS_POSSIBLY_LOST)
			hs_weight_add(&result->lost, hs_graph_weight(graph, block));
	}
	hs_dominators_free(&tree);
	hs_vector_free(&grouper.call_by_group);
	hs_vector_free(&grouper.call_by_stack);
	hs_pair_table_free(&grouper.steps);
	hs_pair_table_free(&grouper.parts);
	hs_vector_free(&grouper.part_by_id);
	return *result;
}

void hs_retainers_free(struct hs_retainers *retainers)
{
	hs_vector_for_each(item, &retainers->items)
		hs_vector_free(&item->children);
	hs_vector_free(&retainers->items);
	hs_vector_free(&retainers->roots);
}

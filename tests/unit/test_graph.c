/* The walks of a graph, against their definitions, on seeded random graphs. */
#include "decoder/graph/reach.h"
#include "decoder/graph/retainers.h"
#include "tests/unit/unit.h"

enum {
	MAX_NODES = 48,
	MAX_DEGREE = 4,
	GRAPHS = 2000,
};

struct random_graph {
	struct hs_graph graph;
	struct hs_node nodes[MAX_NODES];
	struct hs_pointer pointers[MAX_NODES * MAX_DEGREE];
};

static void make_graph(struct random_graph *made, uint64_t *seed)
{
	struct hs_graph *graph = &made->graph;
	*graph = (struct hs_graph){ .nodes = made->nodes, .pointers = made->pointers };
	graph->block_count = 1 + unit_random(seed) % (MAX_NODES - 4);
	graph->node_count = graph->block_count + unit_random(seed) % 5;
	const uint64_t degrees = 2 + unit_random(seed) % (MAX_DEGREE - 1);
	/* Short pointers make deep dominator trees. */
	const uint64_t span = unit_random(seed) % 2 ? 6 : MAX_NODES;

	for (uint32_t node = 0; node < graph->node_count; node++) {
		made->nodes[node] = (struct hs_node){ .size = unit_random(seed) % 1000,
			                              .first_pointer = graph->pointer_count };
		for (uint64_t count = unit_random(seed) % (degrees + 1); count > 0; count--)
			made->pointers[graph->pointer_count++] = (struct hs_pointer){
				.target =
					(node + graph->block_count - 1 + unit_random(seed) % span) %
					graph->block_count,
				.is_interior = unit_random(seed) % 5 == 0,
			};
	}
}

/* Sets of nodes are bits. */
static uint64_t closure(struct hs_graph *graph, uint64_t set, uint64_t removed, bool takes_interior)
{
	set &= ~removed;
	for (uint64_t before = 0; before != set;) {
		before = set;
		for (uint32_t node = 0; node < graph->node_count; node++) {
			const struct hs_span span = hs_graph_pointers(graph, node);
			for (uint32_t i = span.first; set >> node & 1 && i < span.end; i++) {
				if (takes_interior || !graph->pointers[i].is_interior)
					set |= 1ULL << graph->pointers[i].target & ~removed;
			}
		}
	}
	return set;
}

static uint64_t sources_of(const struct hs_graph *graph, uint32_t block)
{
	uint64_t sources = 0;
	for (uint32_t pointer = 0; pointer < graph->pointer_count; pointer++) {
		if (graph->pointers[pointer].target == block)
			sources |= 1ULL << hs_graph_source(graph, pointer);
	}
	return sources;
}

static uint64_t roots_of(const struct hs_graph *graph)
{
	return (1ULL << graph->node_count) - (1ULL << graph->block_count);
}

/* Blocks share `calls` stacks in turn. With a call for each block, no two are folded together. */
static struct hs_retainers find_retainers(struct hs_graph *graph, struct hs_node *nodes,
                                          uint32_t calls)
{
	graph->stacks = hs_stacks_new(NULL, (struct hs_wrappers){ 0 });
	for (uint32_t block = 0; block < graph->block_count; block++) {
		uint32_t call = hs_location_of_frames(
			graph->stacks, &(struct hs_frame){ .offset = 1 + block % calls }, 1);
		nodes[block].stack = hs_stack_child(graph->stacks, HS_STACK_WHOLE, call);
	}

	struct hs_retainers retainers = hs_retainers_find(graph);
	hs_stacks_unref(graph->stacks);
	graph->stacks = NULL;
	return retainers;
}

static void assert_weighs_as(struct hs_weight weight, struct hs_graph *graph, uint64_t set)
{
	struct hs_weight expected = { 0 };
	for (uint32_t block = 0; block < graph->block_count; block++) {
		if (set >> block & 1)
			hs_weight_add(&expected, hs_graph_weight(graph, block));
	}
	assert_int_equal(weight.bytes, expected.bytes);
	assert_int_equal(weight.blocks, expected.blocks);
}

UNIT_TEST(a_node_retains_what_would_be_lost_without_it)
{
	struct random_graph made;
	struct hs_graph *graph = &made.graph;

	for (uint64_t seed = 0, round = 0; round < GRAPHS; round++) {
		make_graph(&made, &seed);
		const uint64_t reached = closure(graph, roots_of(graph), 0, true);
		const bool is_folded = round % 4 == 0;
		struct hs_retainers found =
			find_retainers(graph, made.nodes, is_folded ? 3 : MAX_NODES);
		assert_weighs_as(found.reached, graph, reached);
		assert_true(is_folded || found.items.count == 1U + __builtin_popcountll(reached));

		/* Folding merges blocks, and must leave the roots' figures as they are. */
		hs_vector_for_each(item, &found.items) {
			if (item->node == HS_NO_NODE || (is_folded && item->depth))
				continue;
			assert_weighs_as(item->retained, graph,
			                 reached & ~closure(graph, roots_of(graph),
			                                    1ULL << item->node, true));
		}
		hs_retainers_free(&found);
	}
}

UNIT_TEST(each_lost_block_hangs_from_a_head_that_only_its_own_blocks_point_to)
{
	struct random_graph made;
	struct hs_graph *graph = &made.graph;

	for (uint64_t seed = 0, round = 0; round < GRAPHS; round++) {
		make_graph(&made, &seed);
		const uint64_t surely = closure(graph, roots_of(graph), 0, false);
		const uint64_t possibly = closure(graph, roots_of(graph), 0, true);
		struct hs_walk walk = hs_walk_graph(graph, NULL);
		assert_int_equal(walk.count, graph->block_count);

		uint64_t heads = 0;
		for (uint32_t block = 0; block < graph->block_count; block++) {
			const enum hs_reach reach = walk.reaches[block];
			assert_int_equal(reach == HS_REACHABLE, surely >> block & 1);
			assert_int_equal(reach >= HS_POSSIBLY_LOST, possibly >> block & 1);
			heads |= (uint64_t)(reach == HS_DEFINITELY_LOST) << block;
		}
		for (uint32_t block = 0; block < graph->block_count; block++) {
			const uint64_t self = 1ULL << block;
			if (walk.reaches[block] == HS_DEFINITELY_LOST)
				assert_int_equal(sources_of(graph, block) &
				                         ~closure(graph, self, 0, true),
				                 0);
			if (walk.reaches[block] == HS_INDIRECTLY_LOST)
				assert_true(closure(graph, 1ULL << walk.parents[block] & heads, 0,
				                    true) &
				            self);
		}
		hs_walk_free(&walk);
	}
}

UNIT_TEST(a_long_list_with_back_pointers_needs_no_deep_stack)
{
	const uint32_t count = 1000000;
	hs_auto_free struct hs_node *nodes = hs_alloc(count + 1, sizeof(*nodes));
	hs_auto_free struct hs_pointer *pointers = hs_alloc(count + 1, 2 * sizeof(*pointers));
	for (size_t node = 0; node <= count; node++) {
		nodes[node] = (struct hs_node){ .size = 8, .first_pointer = (uint32_t)(2 * node) };
		pointers[2 * node].target = node + 1 < count ? (uint32_t)node + 1 : 0;
	}
	struct hs_graph graph = { .block_count = count,
		                  .node_count = count + 1,
		                  .pointer_count = 2 * (count + 1),
		                  .nodes = nodes,
		                  .pointers = pointers };

	struct hs_retainers found = find_retainers(&graph, nodes, 1);
	const struct hs_retainer *root = &found.items.items[found.roots.items[0]];
	assert_int_equal(root->retained.blocks, count);
	assert_int_equal(root->children.count, 1);
	assert_int_equal(found.items.items[root->children.items[0]].own.blocks, count);
	hs_retainers_free(&found);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_node_retains_what_would_be_lost_without_it),
		cmocka_unit_test(
			each_lost_block_hangs_from_a_head_that_only_its_own_blocks_point_to),
		cmocka_unit_test(a_long_list_with_back_pointers_needs_no_deep_stack),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "decoder/graph/reach.h"

/* In `reaches`, beside those of enum hs_reach. */
enum {
	UNSEEN = HS_REACH_COUNT,
	HANGS_FROM_LOST,
};

/* So many places ahead in the queue, what will be needed is fetched. */
enum {
	LOOK_AHEAD = 8
};

struct flood {
	uint8_t from; /* Blocks in this state are taken, */
	uint8_t to;   /* and put into this one. */
	bool follows_interior;
};

static void visit_targets(struct hs_graph *graph, struct hs_walk *walk, uint32_t node,
                          struct flood flood)
{
	const struct hs_span span = hs_graph_pointers(graph, node);
	for (uint32_t pointer = span.first; pointer < span.end; pointer++) {
		uint32_t target = hs_graph_target(graph, pointer);
		if (walk->reaches[target] == flood.from &&
		    (flood.follows_interior || !graph->pointers[pointer].is_interior)) {
			walk->reaches[target] = flood.to;
			walk->parents[target] = node;
			walk->order[walk->count++] = target;
		}
	}
}

/* The order is its own queue. */
static void spread(struct hs_graph *graph, struct hs_walk *walk, uint32_t next, struct flood flood)
{
	for (; next < walk->count; next++) {
		if (walk->count - next > 2 * LOOK_AHEAD) {
			__builtin_prefetch(&graph->nodes[walk->order[next + 2 * LOOK_AHEAD]]);
			uint32_t first = graph->nodes[walk->order[next + LOOK_AHEAD]].first_pointer;
			__builtin_prefetch(graph->pointers + HS_MIN(first, graph->pointer_count));
		}
		visit_targets(graph, walk, walk->order[next], flood);
	}
}

static void flood_from_roots(struct hs_graph *graph, struct hs_walk *walk, const bool *chosen,
                             struct flood flood)
{
	for (uint32_t root = graph->block_count; root < graph->node_count; root++) {
		if (!chosen || chosen[root - graph->block_count])
			visit_targets(graph, walk, root, flood);
	}
	spread(graph, walk, 0, flood);
}

/* A block that no earlier one reaches heads a structure, until a later structure points to it. */
static void find_heads(struct hs_graph *graph, struct hs_walk *walk)
{
	const uint32_t first_lost = walk->count;

	for (uint32_t head = 0; head < graph->block_count; head++) {
		if (walk->reaches[head] != UNSEEN)
			continue;
		uint32_t next = walk->count;
		walk->reaches[head] = HS_DEFINITELY_LOST;
		walk->order[walk->count++] = head;

		for (; next < walk->count; next++) {
			const struct hs_span span = hs_graph_pointers(graph, walk->order[next]);
			for (uint32_t pointer = span.first; pointer < span.end; pointer++) {
				uint32_t target = hs_graph_target(graph, pointer);
				uint8_t *reach = &walk->reaches[target];
				if (*reach == UNSEEN)
					walk->order[walk->count++] = target;
				if (*reach == UNSEEN ||
				    (*reach == HS_DEFINITELY_LOST && target != head))
					*reach = HANGS_FROM_LOST;
			}
		}
	}
	walk->count = first_lost;
}

static void order_lost(struct hs_graph *graph, struct hs_walk *walk)
{
	for (uint32_t head = 0; head < graph->block_count; head++) {
		if (walk->reaches[head] != HS_DEFINITELY_LOST)
			continue;
		const uint32_t first = walk->count;
		walk->order[walk->count++] = head;
		spread(graph, walk, first,
		       (struct flood){ HANGS_FROM_LOST, HS_INDIRECTLY_LOST, true });
		walk->parents[head] = HS_NO_NODE;
		for (uint32_t i = first + 1; i < walk->count; i++)
			walk->parents[walk->order[i]] = head;
	}
}

struct hs_walk hs_walk_graph(struct hs_graph *graph, const bool *chosen)
{
	struct hs_walk walk = {
		.order = hs_alloc_table(graph->block_count, sizeof(*walk.order)),
		.reaches = hs_alloc_table(graph->block_count, sizeof(*walk.reaches)),
		.parents = hs_alloc_table(graph->block_count, sizeof(*walk.parents)),
	};
	if (graph->order && !chosen) {
		for (; walk.count < graph->block_count; walk.count++) {
			walk.order[walk.count] = graph->order[walk.count];
			walk.reaches[walk.count] = graph->nodes[walk.count].reach;
			walk.parents[walk.count] = graph->parents[walk.count];
		}
		return walk;
	}
	memset(walk.reaches, UNSEEN, graph->block_count);
	hs_graph_check_spans(graph);

	flood_from_roots(graph, &walk, chosen, (struct flood){ UNSEEN, HS_REACHABLE, false });
	flood_from_roots(graph, &walk, chosen, (struct flood){ UNSEEN, HS_POSSIBLY_LOST, true });
	if (!chosen) {
		find_heads(graph, &walk);
		order_lost(graph, &walk);
	}
	return walk;
}

void hs_walk_free(struct hs_walk *walk)
{
	free(walk->order);
	free(walk->reaches);
	free(walk->parents);
}

/* decoder/graph/reach.h: which blocks can be reached, and by which shortest chains. */
#pragma once

#include "decoder/graph/graph.h"

struct hs_walk {
	/*
	 * Breadth first: the reachable, the possibly lost, then each lost structure from its head.
	 */
	uint32_t *order;
	uint32_t count;
	/* By block; they mean nothing for one that is not in `order`. */
	uint8_t *reaches;
	uint32_t *parents; /* As hs_graph_parent() gives them. */
};

/* With `chosen`, which has a flag for each root, it visits only what those roots reach. */
struct hs_walk hs_walk_graph(struct hs_graph *graph, const bool *chosen);
void hs_walk_free(struct hs_walk *walk);

/*
 * decoder/graph/dominators.h: for each block, the nearest node that every chain to it passes.
 *
 * What a node dominates would be lost without it: that is what it retains.
 */
#pragma once

#include "decoder/graph/graph.h"

/* Place 0 stands above all the roots. Lost blocks have no place. */
struct hs_dominators {
	uint32_t count;
	uint32_t *nodes; /* By place. */
	uint32_t *
		parents; /* By place: the place of its immediate dominator, which is a lower one. */
};

struct hs_dominators hs_dominators_find(struct hs_graph *graph);
void hs_dominators_free(struct hs_dominators *tree);

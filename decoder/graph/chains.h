/* decoder/graph/chains.h: why a block is alive: a shortest chain of pointers from a root. */
#pragma once

#include "decoder/graph/graph.h"

struct hs_chain_link {
	uint32_t node;
	uint32_t pointer; /* By which the node before leads here; HS_NO_NODE if there is none. */
	uint32_t skipped; /* The blocks that are left out just before this one. */
};

typedef HS_VECTOR(struct hs_chain_link) hs_chain;

/*
 * From a root to the block, by pointers to the starts of blocks if there is such a chain. For an
 * indirectly lost block it is the lost head, and then the block. Of a long run through blocks of
 * the same few calls only the ends are kept. The caller frees the vector.
 */
hs_chain hs_chain_to(struct hs_graph *graph, uint32_t block);

/* Blocks that one call has allocated, and whose chains begin at one node. */
struct hs_suspects {
	uint32_t nearest; /* The one with the shortest chain. */
	uint32_t distance;
	struct hs_weight weight;
};

typedef HS_VECTOR(struct hs_suspects) hs_suspects_list;

/* The blocks with this function on their stack, the heaviest first. The caller frees the vector. */
hs_suspects_list hs_suspects_of(struct hs_graph *graph, const char *function);

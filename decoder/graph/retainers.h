/*
 * decoder/graph/retainers.h: the dominator tree, folded until it can be read.
 *
 * Under each root, blocks that one call allocated form a group. A block joins the group of that
 * call above it, if there is one, so a list or a tree of any depth is one group.
 */
#pragma once

#include "decoder/graph/graph.h"

enum {
	HS_RETAINERS_MAX_DEPTH = 32 /* Deeper blocks count as the group's at this depth. */
};

struct hs_retainer {
	/*
	 * A root, or the largest block of the stack that has most in the group. HS_NO_NODE for what
	 * several roots share.
	 */
	uint32_t node;
	uint64_t stack_bytes; /* What that stack has. */
	uint32_t parent;      /* An index; its own at the top. */
	uint32_t depth;       /* 0 at the top, where the roots are. */
	struct hs_weight own;
	struct hs_weight retained;    /* With the groups below it. */
	HS_VECTOR(uint32_t) children; /* Indexes, the heaviest first. */
};

struct hs_retainers {
	HS_VECTOR(struct hs_retainer) items;
	HS_VECTOR(uint32_t) roots; /* Indexes, the heaviest first. Some retain nothing. */
	uint32_t shared;           /* The index of what no single root retains. */
	struct hs_weight reached;  /* All of these together. */
	struct hs_weight lost;
};

/* For named variables, the graph needs HS_GRAPH_ROOT_NAMES. */
struct hs_retainers hs_retainers_find(struct hs_graph *graph);
void hs_retainers_free(struct hs_retainers *retainers);

/* The same for all blocks that one call allocates, through whatever wrappers. */
uint64_t hs_graph_call_key(struct hs_graph *graph, uint32_t block);

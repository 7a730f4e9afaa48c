/*
 * decoder/analysis/realloc_chains.h: blocks that grow in small steps, at a cost that is quadratic.
 *
 * A step is small if it adds less than a tenth, which no geometric growth policy in common use
 * does.
 */
#pragma once

#include "decoder/replay/replay.h"

enum {
	HS_LEAST_CHAIN_STEPS = 8
};

/* The small steps that one stack took. */
struct hs_chain_site {
	uint32_t stack;
	uint32_t longest_chain; /* The most small steps that one of its blocks had taken. */
	uint64_t steps;
	uint64_t grown_bytes;
	uint64_t largest_bytes;
	uint64_t carried_bytes; /* The old sizes: what is copied if each step moves the block. */
	uint64_t moved_bytes;   /* The part of that for which the address did change. */
};

/* All zeroes is empty. */
struct hs_realloc_chains {
	HS_VECTOR(struct hs_chain_site) sites;
	struct hs_hash_map index_by_stack;
	HS_VECTOR(uint32_t) steps_by_block;
};

struct hs_listener hs_realloc_chains_listener(struct hs_realloc_chains *chains);

/* Ends the listening. Keeps the sites with a chain of HS_LEAST_CHAIN_STEPS, the costliest first. */
void hs_realloc_chains_finish(struct hs_realloc_chains *chains);
void hs_realloc_chains_free(struct hs_realloc_chains *chains);

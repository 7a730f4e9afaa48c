/*
 * decoder/base/pair_table.h: dense ids for pairs of a 32-bit owner and a 64-bit key, such as a
 * tree's (parent, label). Ids count from 0 in order of arrival. All zeroes is an empty table.
 */
#pragma once

#include "decoder/base/vector.h"

struct hs_pair {
	uint64_t key;
	uint32_t owner;
	uint32_t extra; /* The user's; 0 at first. */
};

struct hs_pair_table {
	HS_VECTOR(struct hs_pair) pairs; /* By id. Adding a pair moves them. */
	uint32_t *slots;
	size_t slot_count;
	size_t slots_used;
	uint32_t id_mask;
	/*
	 * Set this before the first pair if no pair's owner is the id of a later pair.
	 * A pair that directly follows its owner, as most frames of a new stack do, then needs no
	 * slot.
	 */
	bool is_tree;
};

/* Finds the pair, or adds it. */
uint32_t hs_pair_table_id(struct hs_pair_table *table, uint32_t owner, uint64_t key);

void hs_pair_table_free(struct hs_pair_table *table);

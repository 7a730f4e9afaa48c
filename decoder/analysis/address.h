/* decoder/analysis/address.h: the blocks that have covered one address, and those beside it. */
#pragma once

#include "decoder/base/hash_map.h"
#include "decoder/replay/replay.h"

enum {
	/* A block that is further from the address than this is no neighbour. */
	HS_NEIGHBOUR_REACH_BYTES = 4096
};

enum hs_block_source {
	HS_SOURCE_HEAP,
	HS_SOURCE_POOL,
	HS_SOURCE_MAPPING, /* The program's own. */
};

struct hs_block_call {
	uint64_t time_us;
	uint32_t thread;
	uint32_t stack;
	enum hs_function function;
};

struct hs_block_history {
	enum hs_block_source source;
	uint64_t address;
	uint64_t size;
	bool inherited; /* So only the stack of `allocated` is known. */
	bool is_freed;
	bool is_free_unseen; /* The address was given out again, by the call at `freed.time_us`. */
	bool is_freed_again;
	uint64_t moved_to; /* The result of the realloc that freed it, or 0. */
	struct hs_block_call allocated;
	struct hs_block_call freed;
	struct hs_block_call freed_again; /* The first such call. */

	uint64_t order; /* Rises with the time of its free. The live ones come last. */
	uint64_t alike; /* With `folds`: older blocks that had the same two stacks. */
};

typedef HS_VECTOR(struct hs_block_history) hs_block_histories;

/* Set the first three members, and leave the rest zero. */
struct hs_address_search {
	uint64_t address;
	size_t most; /* Only so many of the newest are kept. At least 1. */
	/* Keep the newest of those with the same stacks, so that memory does not grow with events.
	 */
	bool folds;

	/* Whole after hs_address_search_finish(). */
	uint64_t count;            /* Of all that have covered it, kept or not. */
	hs_block_histories blocks; /* Newest first. */
	/*
	 * Unless a live heap block covers it: on each side the nearest live heap block, and the
	 * nearest freed one if that was nearer. The nearest comes first.
	 */
	hs_block_histories neighbours;

	/* Private. */
	struct hs_hash_map index_by_stacks;
	struct hs_block_history nearest_freed[2];
	size_t last_freed; /* The heap block that a second free would be of: its index plus one. */
};

struct hs_listener hs_address_search_listener(struct hs_address_search *search);

/* Adds what is live where the replay stands. */
void hs_address_search_finish(struct hs_address_search *search, const struct hs_replay *replay);

/* For a block that does not cover it: the bytes past its end, from 0, or before its start. */
uint64_t hs_distance_from_block(const struct hs_block_history *block, uint64_t address);

void hs_address_search_free(struct hs_address_search *search);

#define hs_auto_address_search __attribute__((cleanup(hs_address_search_free)))

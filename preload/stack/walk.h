/* preload/stack/walk.h: unwinding a stack that the cache did not have. */
#pragma once

#include "preload/record/lane.h"
#include "preload/stack/bounds.h"
#include "preload/stack/chain.h"

struct hs_walk_request {
	struct hs_lane *lane;
	struct hs_own_stack *own_stack;
	const struct hs_frame *frame; /* The hook's. */
	unsigned max_depth;
	/* The walk ends early where it meets this chain, and finds the rest of it unchanged. */
	const struct hs_chain *previous;
	const struct hs_frame *previous_frame;
};

/* How the new chain differs from the previous one. */
struct hs_walk_result {
	unsigned dropped_frames;
	unsigned new_checks; /* Any after these are the previous chain's, and begin with a frame. */
};

/* Fills in all of `chain` but its slot and function. It must have room for `max_depth` frames. */
struct hs_walk_result hs_walk(const struct hs_walk_request *request, struct hs_chain *chain);

/* The same from the unwind data itself, with every register: about a microsecond a frame. */
void hs_walk_slowly(const struct hs_walk_request *request, struct hs_chain *chain);

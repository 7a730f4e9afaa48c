/* preload/stack/walk_request.h: the input of both walks, the fast one and the slow one. */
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

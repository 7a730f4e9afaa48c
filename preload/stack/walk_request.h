/* preload/stack/walk_request.h: the input of both walks, the fast one and the slow one. */
#pragma once

#include "preload/record/lane.h"
#include "preload/stack/bounds.h"
#include "preload/stack/cached_stack.h"

struct hs_walk_request {
	struct hs_lane_writer *lane;
	struct hs_own_stack *own_stack;
	const struct hs_hook_frame *frame; /* The hook's. */
	unsigned max_depth;
	/* The walk ends early where it meets this stack, and finds the rest of it unchanged. */
	const struct hs_cached_stack *previous;
	bool may_link;
};

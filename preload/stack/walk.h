/* preload/stack/walk.h: unwinding a stack that the cache did not have. */
#pragma once

#include "preload/stack/walk_request.h"

/* How the new stack differs from the previous one. */
struct hs_walk_result {
	unsigned dropped_frames;
	unsigned new_words; /* Any after these are the previous stack's, and begin with a frame. */
};

/* Fills in all of `stack` but its slot and function. It must have room for `max_depth` frames. */
struct hs_walk_result hs_walk_stack(const struct hs_walk_request *request,
                                    struct hs_cached_stack *stack);

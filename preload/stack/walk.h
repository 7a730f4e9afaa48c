/* preload/stack/walk.h: unwinding a stack that the cache did not have. */
#pragma once

#include "preload/stack/walk_request.h"

/* How the new chain differs from the previous one. */
struct hs_walk_result {
	unsigned dropped_frames;
	unsigned new_checks; /* Any after these are the previous chain's, and begin with a frame. */
};

/* Fills in all of `chain` but its slot and function. It must have room for `max_depth` frames. */
struct hs_walk_result hs_walk(const struct hs_walk_request *request, struct hs_chain *chain);

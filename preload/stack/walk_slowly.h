/* preload/stack/walk_slowly.h: unwinding a stack for which the rules are not enough. */
#pragma once

#include "preload/stack/walk_request.h"

/*
 * Like hs_walk_stack(), but from the unwind data itself, with every register: about 1 us a frame.
 */
void hs_walk_slowly(const struct hs_walk_request *request, struct hs_cached_stack *stack);

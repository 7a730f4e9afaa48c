/*
 * preload/modules/nesting.h: telling a patched allocator's own calls from the program's.
 *
 * A shared allocator's calls are known by the module that they come from. In an executable that
 * module is the program's too, so each hook leaves a mark while the real function runs.
 */
#pragma once

#include "preload/base/arch.h"

/* It lies in the hook's frame. */
struct hs_outer_call {
	const struct hs_outer_call *self;
	const struct hs_hook_frame *frame;
	uint64_t return_address;
	struct hs_address_range module; /* Of the real function. */
	bool may_call_new_handler;
	size_t size;
};

/* A jump out of the real function leaves this behind, so read it through hs_outer_call_of(). */
extern HS_THREAD_LOCAL HS_HIDDEN const struct hs_outer_call *hs_latest_outer_call;

const struct hs_outer_call *hs_outer_call_check(uint64_t caller);

/* The call into the allocator of which a call from `caller` is a part, or NULL. */
HS_INLINE const struct hs_outer_call *hs_outer_call_of(uint64_t caller)
{
	return hs_latest_outer_call ? hs_outer_call_check(caller) : NULL;
}

/* For the functions that map memory when an allocator starts, or in its own threads. */
void hs_nesting_add_function(struct hs_address_range function);

/* Whether a call from there is one that a patched allocator makes for itself. */
bool hs_is_patched_allocators_call(uint64_t caller);

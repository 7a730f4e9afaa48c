#include "preload/modules/nesting.h"

#include "preload/modules/next.h"

enum {
	MAX_FUNCTIONS = 16,
	/* No allocator needs more stack between two of its entries. */
	MAX_DISTANCE_BYTES = 256 * HS_KIB,
};

HS_THREAD_LOCAL const struct hs_outer_call *hs_latest_outer_call;

static struct hs_address_range functions[MAX_FUNCTIONS];
static size_t function_count;

/* The mark may be on a stack that is gone, unless it is close above the present frame. */
static bool is_under_way(const struct hs_outer_call *call)
{
	uint64_t distance = (uintptr_t)call - (uintptr_t)__builtin_frame_address(0);
	return distance < MAX_DISTANCE_BYTES &&
	       (distance < HS_MIN_PAGE_BYTES || hs_sys_is_readable((uintptr_t)call)) &&
	       call->self == call && call->frame->return_address == call->return_address;
}

const struct hs_outer_call *hs_outer_call_check(uint64_t caller)
{
	const struct hs_outer_call *call = hs_latest_outer_call;
	if (!is_under_way(call)) {
		hs_latest_outer_call = NULL;
		return NULL;
	}
	return hs_range_holds(call->module, caller) ||
	                       hs_range_holds(hs_allocator.own_range, caller)
	               ? call
	               : NULL;
}

static bool is_in_listed_function(uint64_t address)
{
	for (size_t i = 0; i < function_count; i++) {
		if (hs_range_holds(functions[i], address))
			return true;
	}
	return false;
}

void hs_nesting_add_function(struct hs_address_range function)
{
	if (function_count < MAX_FUNCTIONS && !is_in_listed_function(function.start))
		functions[function_count++] = function;
}

bool hs_is_patched_allocators_call(uint64_t caller)
{
	return hs_outer_call_of(caller) || is_in_listed_function(caller);
}

/* preload/process/call_site.h: who made a call: its whole stack, or for a free only its caller. */
#pragma once

#include "preload/modules/nesting.h"
#include "preload/modules/next.h"
#include "preload/process/recorder.h"

#ifdef HS_CHECK_STACKS
/* The test build compares each stack with another unwinder's. */
void hs_check_stack(const struct hs_cached_stack *stack, const struct hs_hook_frame *frame);
#else
#define hs_check_stack(stack, frame) ((void)0)
#endif

/* A call of the allocator's that is not nested in a hook, and so is recorded like any other. */
extern HS_THREAD_LOCAL HS_HIDDEN uint64_t hs_admitted_caller;

/* What the allocator asks of the hooks is part of a call that is being recorded already. */
static inline bool hs_is_allocators_call(uint64_t caller)
{
	return (hs_range_holds(hs_allocator.range, caller) && caller != hs_admitted_caller) ||
	       hs_range_holds(hs_allocator.own_range, caller) ||
	       hs_is_patched_allocators_call(caller);
}

/*
 * False for the allocator's own calls. On the loader's, it looks for loads and unloads. Neither
 * kind is ever cached, so the hot path need not ask.
 */
bool hs_call_site_is_recorded(struct hs_recorder *recorder, uint64_t caller);

const struct hs_cached_stack *hs_call_site_walk(struct hs_recorder *recorder,
                                                const struct hs_hook_frame *frame,
                                                enum hs_function function, uint64_t key);

/* NULL if the call is not to be recorded. Otherwise hs_event_begin() must follow. */
HS_INLINE const struct hs_cached_stack *hs_call_site_stack(struct hs_recorder *recorder,
                                                           const struct hs_hook_frame *frame,
                                                           enum hs_function function)
{
	uint64_t key;
	const struct hs_cached_stack *stack =
		hs_stack_cache_find(&recorder->stacks, frame, function, &key);
	if (hs_unlikely(!stack))
		return hs_call_site_walk(recorder, frame, function, key);
	hs_check_stack(stack, frame);
	return stack;
}

/* Starts the event that has `stamp`, with its stack's definition if that is new. */
HS_INLINE struct hs_writer hs_event_begin(struct hs_recorder *recorder, uint64_t stamp)
{
	struct hs_writer out = recorder->lane.out;
	hs_lane_begin(&recorder->lane, &out, stamp);
	if (hs_unlikely(recorder->stacks.unwritten))
		out = hs_stack_cache_write(&recorder->stacks, out);
	return out;
}

struct hs_caller {
	uint64_t address;
	enum hs_function function;
};

HS_INLINE uint64_t hs_caller_key(struct hs_caller caller)
{
	return caller.address * HS_FN_LIMIT + caller.function;
}

#define HS_NO_CALLER_SLOT SIZE_MAX

/* It may also have the neighbour of this one, so that two busy callers do not evict each other. */
HS_INLINE size_t hs_caller_first_slot(struct hs_caller caller)
{
	return (uint32_t)caller.address * 0x9e3779b1U >> (32 - HS_CALLER_SLOT_BITS);
}

/* HS_NO_CALLER_SLOT if the lane has no CALLER record for it. */
HS_INLINE size_t hs_caller_slot(const struct hs_recorder *recorder, struct hs_caller caller)
{
	size_t slot = hs_caller_first_slot(caller);
	if (hs_likely(recorder->callers[slot] == hs_caller_key(caller)))
		return slot;
	return recorder->callers[slot ^ 1] == hs_caller_key(caller) ? slot ^ 1 : HS_NO_CALLER_SLOT;
}

/*
 * Call before the stamp, for a caller that has no CALLER record yet. Says whether its call is to be
 * recorded, and sees to it that its module is in the trace.
 */
bool hs_caller_admit(struct hs_recorder *recorder, uint64_t address);

/* Writes its CALLER record, and gives its slot. */
struct hs_writer hs_caller_write(struct hs_recorder *recorder, struct hs_writer out,
                                 struct hs_caller caller, size_t *slot);

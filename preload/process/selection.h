/*
 * preload/process/selection.h: which blocks are recorded, while sampling or paused.
 *
 * A free is recorded if its block's allocation may have been, so each choice is remembered.
 */
#pragma once

#include "preload/process/unrecorded_set.h"
#include "preload/record/lane.h"

/* Bytes that this thread may allocate without a closer look. Always 0 unless sampling. */
extern HS_THREAD_LOCAL HS_HIDDEN uint64_t hs_bytes_to_skip;

/* An empty block counts as one byte, and is left to the closer look. */
HS_INLINE bool hs_sampling_may_skip(size_t size)
{
	return size - 1 < hs_bytes_to_skip;
}

/* All that an unsampled allocation costs. Where it returns false, it has changed nothing. */
HS_INLINE bool hs_sampling_skips(size_t size)
{
	if (!hs_sampling_may_skip(size))
		return false;
	hs_bytes_to_skip -= size;
	return true;
}

/* These three are called in a critical section. */
void hs_selection_start(void);
void hs_selection_after_fork(void);
/* Writes the PAUSE that a new trace begins with, if it does. */
void hs_selection_announce(struct hs_lane_writer *lane);

/* Needs HS_LOCK_CONTROL. Threads follow at their next event. */
void hs_selection_set_paused(struct hs_lane_writer *lane, bool paused);

/* A thread's view, which holds for a whole event. */
struct hs_selection {
	bool is_partial; /* Unless this is set, the functions below need not be called. */
	bool is_paused;
};

struct hs_selection hs_selection_now(void);

bool hs_select_allocation(struct hs_selection selection, enum hs_allocation_kind kind, size_t size);

/* Call before anyone else can free the block. */
void hs_selection_remember(struct hs_selection selection, struct hs_lane_writer *lane,
                           enum hs_allocation_kind kind, uint64_t address, bool is_recorded);

/* Also forgets the block. Call before anyone else can be given its address. */
bool hs_select_release(struct hs_selection selection, struct hs_lane_writer *lane,
                       enum hs_allocation_kind kind, uint64_t address);

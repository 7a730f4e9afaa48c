/* preload/process/range_events.h: recording what is counted beside the heap: mappings and pools. */
#pragma once

#include "preload/process/call_site.h"

/* After the real call. Of `call`, fill in the address, size, flags and pool. */
void hs_record_range_obtained(enum hs_allocation_kind kind, struct hs_call_note call,
                              const struct hs_hook_frame *frame);

/* Before the real call. */
void hs_record_range_released(enum hs_allocation_kind kind, struct hs_call_note call,
                              const struct hs_hook_frame *frame);

/* Like a resize, an mremap needs a stamp on each side. */
struct hs_pending_remap {
	struct hs_recorder *recorder;
	struct hs_call_note released;
	struct hs_call_note obtained;
	uint64_t stamp;
};

/* `old` has size 0 if it will stay mapped. */
void hs_record_remap_begin(struct hs_pending_remap *remap, struct hs_address_range old,
                           const struct hs_hook_frame *frame);

/* `moved` has size 0 if the call failed. */
void hs_record_remap_end(struct hs_pending_remap *remap, struct hs_address_range moved);

/* Within an event: a note that has the stack of the hook's caller. */
void hs_record_stack_note(struct hs_recorder *recorder, enum hs_note_type type,
                          struct hs_call_note call, enum hs_function function,
                          const struct hs_hook_frame *frame);

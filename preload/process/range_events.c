#include "preload/process/range_events.h"

static void write_note(struct hs_recorder *recorder, uint64_t stamp, enum hs_note_type type,
                       struct hs_call_note call)
{
	struct hs_writer out = hs_event_begin(recorder, stamp);
	hs_put_call_note(&out, type, call);
	hs_lane_publish(&recorder->lane, out);
}

static void add_stack(struct hs_recorder *recorder, struct hs_call_note *call,
                      enum hs_function function, const struct hs_hook_frame *frame)
{
	const struct hs_cached_stack *stack = hs_call_site_stack(recorder, frame, function);
	if (stack)
		call->stack_slot = stack->slot;
	else
		call->flags |= HS_MAP_ALLOCATOR;
}

static void add_caller(struct hs_recorder *recorder, struct hs_call_note *call,
                       const struct hs_hook_frame *frame)
{
	if (hs_caller_admit(recorder, frame->return_address))
		call->caller = frame->return_address;
	else
		call->flags |= HS_MAP_ALLOCATOR;
}

void hs_record_stack_note(struct hs_recorder *recorder, enum hs_note_type type,
                          struct hs_call_note call, enum hs_function function,
                          const struct hs_hook_frame *frame)
{
	add_stack(recorder, &call, function, frame);
	if (!(call.flags & HS_MAP_ALLOCATOR))
		write_note(recorder, hs_lane_stamp(&recorder->lane), type, call);
}

void hs_record_range_obtained(enum hs_allocation_kind kind, struct hs_call_note call,
                              const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_recorder_enter(frame);
	if (!recorder)
		return;

	bool is_pool = kind == HS_ALLOCATION_POOL;
	bool is_selected = hs_select_allocation(recorder->selection, kind, call.size);
	hs_selection_remember(recorder->selection, &recorder->lane, kind, call.address,
	                      is_selected);
	if (is_selected) {
		add_stack(recorder, &call, is_pool ? HS_FN_POOL_ALLOC : HS_FN_MMAP, frame);
		if (!is_pool || !(call.flags & HS_MAP_ALLOCATOR))
			write_note(recorder, hs_lane_stamp(&recorder->lane),
			           is_pool ? HS_NOTE_POOL_ALLOC : HS_NOTE_MAP, call);
	}
	hs_recorder_leave(recorder);
}

void hs_record_range_released(enum hs_allocation_kind kind, struct hs_call_note call,
                              const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_recorder_enter(frame);
	if (!recorder)
		return;

	if (hs_select_release(recorder->selection, &recorder->lane, kind, call.address)) {
		add_caller(recorder, &call, frame);
		write_note(recorder, hs_lane_stamp(&recorder->lane),
		           kind == HS_ALLOCATION_POOL ? HS_NOTE_POOL_FREE : HS_NOTE_UNMAP, call);
	}
	hs_recorder_leave(recorder);
}

void hs_record_remap_begin(struct hs_pending_remap *remap, struct hs_address_range old,
                           const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_recorder_enter(frame);
	*remap = (struct hs_pending_remap){
		.recorder = recorder,
		.released = { .address = old.start, .size = old.size, .flags = HS_MAP_MOVED },
		.obtained = { .flags = HS_MAP_MOVED },
	};
	if (!recorder)
		return;

	/* During a pause too, a recorded mapping is followed to where it goes. */
	if (hs_select_release(recorder->selection, &recorder->lane, HS_ALLOCATION_MAPPING,
	                      old.start)) {
		add_caller(recorder, &remap->released, frame);
		add_stack(recorder, &remap->obtained, HS_FN_MREMAP, frame);
		recorder->lane.is_releasing = true;
		remap->stamp = hs_lane_stamp(&recorder->lane);
	}
}

void hs_record_remap_end(struct hs_pending_remap *remap, struct hs_address_range moved)
{
	struct hs_recorder *recorder = remap->recorder;
	if (!recorder)
		return;

	if (!remap->stamp) {
		hs_selection_remember(recorder->selection, &recorder->lane, HS_ALLOCATION_MAPPING,
		                      moved.size ? moved.start : remap->released.address, false);
	} else if (!moved.size) {
		write_note(recorder, remap->stamp, HS_NOTE_NOTHING, remap->released);
	} else {
		remap->obtained.address = moved.start;
		remap->obtained.size = moved.size;
		write_note(recorder, remap->stamp, HS_NOTE_UNMAP, remap->released);
		write_note(recorder, hs_lane_stamp(&recorder->lane), HS_NOTE_MAP, remap->obtained);
	}
	recorder->lane.is_releasing = false;
	hs_recorder_leave(recorder);
}

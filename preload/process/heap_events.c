#include "preload/process/heap_events.h"

#include "preload/process/environment.h"
#include "preload/process/range_events.h"

HS_INLINE void write_allocation(struct hs_recorder *recorder, const struct hs_cached_stack *stack,
                                struct hs_writer out, uint64_t address, size_t size)
{
	hs_stack_cache_used(&recorder->stacks, stack);
	hs_put_allocation(&out, &recorder->lane.addresses, stack->slot, address, size);
	hs_lane_publish(&recorder->lane, out);
}

/* `slot` is the caller's, or HS_NO_CALLER_SLOT. */
HS_INLINE void write_free(struct hs_recorder *recorder, struct hs_caller caller, size_t slot,
                          struct hs_writer out, uint64_t address)
{
	if (slot == HS_NO_CALLER_SLOT)
		out = hs_caller_write(recorder, out, caller, &slot);
	hs_put_freed(&out, hs_short_head(HS_RECORD_FREE, slot), &recorder->lane.addresses, address);
	hs_lane_publish(&recorder->lane, out);
}

HS_COLD static void write_note(struct hs_recorder *recorder, struct hs_writer out,
                               enum hs_note_type type, struct hs_call_note call)
{
	hs_put_call_note(&out, type, call);
	hs_lane_publish(&recorder->lane, out);
}

/*
 * For a call that failed, or came while sampling or paused. Says whether a block is to be written.
 */
__attribute__((noinline)) static bool select_allocation(struct hs_recorder *recorder, void *block,
                                                        size_t size, enum hs_function function,
                                                        const struct hs_hook_frame *frame)
{
	if (!hs_call_site_is_recorded(recorder, frame->return_address))
		return false;

	bool is_selected = hs_select_allocation(recorder->selection, HS_ALLOCATION_HEAP, size);
	if (block) {
		hs_selection_remember(recorder->selection, &recorder->lane, HS_ALLOCATION_HEAP,
		                      (uintptr_t)block, is_selected);
		return is_selected;
	}
	if (is_selected) {
		const struct hs_cached_stack *stack = hs_call_site_stack(recorder, frame, function);
		write_note(recorder, hs_event_begin(recorder, hs_lane_stamp(&recorder->lane)),
		           HS_NOTE_FAILED,
		           (struct hs_call_note){ .size = size, .stack_slot = stack->slot });
	}
	return false;
}

/* `stack` is NULL if the call is not to be recorded. */
HS_INLINE void *finish_allocation(struct hs_recorder *recorder, const struct hs_cached_stack *stack,
                                  void *block, size_t size)
{
	if (hs_likely(stack))
		write_allocation(recorder, stack,
		                 hs_event_begin(recorder, hs_lane_stamp(&recorder->lane)),
		                 (uintptr_t)block, size);
	hs_recorder_leave(recorder);
	return block;
}

__attribute__((noinline)) static void *record_any_allocation(void *block, size_t size,
                                                             enum hs_function function,
                                                             const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_recorder_enter(frame);
	if (!recorder)
		return block;
	bool is_selected = (block && !recorder->selection.is_partial) ||
	                   select_allocation(recorder, block, size, function, frame);
	return finish_allocation(recorder,
	                         is_selected ? hs_call_site_stack(recorder, frame, function) : NULL,
	                         block, size);
}

__attribute__((noinline)) static void *record_unpredicted(void *block, size_t size,
                                                          enum hs_function function,
                                                          const struct hs_hook_frame *frame,
                                                          struct hs_recorder *recorder)
{
	uint64_t key;
	const struct hs_cached_stack *stack =
		hs_stack_cache_search(&recorder->stacks, frame, function, NULL, &key);
	if (stack)
		hs_check_stack(stack, frame);
	else
		stack = hs_call_site_walk(recorder, frame, function, key);
	return finish_allocation(recorder, stack, block, size);
}

HS_THREAD_LOCAL uint32_t hs_own_allocations;

/* All but the usual case is left to a last call, so that this needs few registers. */
void *hs_record_allocation(void *block, size_t size, enum hs_function function,
                           const struct hs_hook_frame *frame)
{
	hs_own_allocations++;
	struct hs_recorder *recorder = hs_own_recorder;
	if (!hs_recorder_is_ready(recorder) ||
	    hs_unlikely(!block || recorder->selection.is_partial))
		return record_any_allocation(block, size, function, frame);
	hs_recorder_enter_ready(recorder, frame);

	const struct hs_cached_stack *stack =
		hs_stack_cache_predict(&recorder->stacks, frame, function);
	if (hs_unlikely(!stack))
		return record_unpredicted(block, size, function, frame, recorder);
	hs_check_stack(stack, frame);

	write_allocation(recorder, stack, hs_lane_begin_now(&recorder->lane), (uintptr_t)block,
	                 size);
	hs_recorder_leave(recorder);
	return block;
}

__attribute__((noinline)) static bool select_free(struct hs_recorder *recorder, void *block,
                                                  uint64_t caller)
{
	return hs_call_site_is_recorded(recorder, caller) &&
	       hs_select_release(recorder->selection, &recorder->lane, HS_ALLOCATION_HEAP,
	                         (uintptr_t)block);
}

__attribute__((noinline)) static void note_stack_of_free(struct hs_recorder *recorder,
                                                         enum hs_function function,
                                                         const struct hs_hook_frame *frame)
{
	hs_record_stack_note(recorder, HS_NOTE_FREE_STACK,
	                     (struct hs_call_note){ .size = hs_environment.settings.free_depth },
	                     function, frame);
}

__attribute__((noinline)) static void *record_any_free(void *block, enum hs_function function,
                                                       const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_recorder_enter(frame);
	if (!recorder)
		return block;

	const struct hs_caller caller = { frame->return_address, function };
	const bool is_selected =
		!recorder->selection.is_partial || select_free(recorder, block, caller.address);
	if (hs_environment.settings.free_depth > 1 && is_selected)
		note_stack_of_free(recorder, function, frame);
	size_t slot = hs_caller_slot(recorder, caller);
	if (is_selected && (slot != HS_NO_CALLER_SLOT || hs_caller_admit(recorder, caller.address)))
		write_free(recorder, caller, slot, hs_lane_begin_now(&recorder->lane),
		           (uintptr_t)block);
	hs_recorder_leave(recorder);
	return block;
}

void *hs_record_free(void *block, enum hs_function function, const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_own_recorder;
	if (!hs_recorder_is_ready(recorder) ||
	    hs_unlikely(recorder->selection.is_partial || hs_environment.settings.free_depth > 1))
		return record_any_free(block, function, frame);
	hs_recorder_enter_ready(recorder, frame);

	const struct hs_caller caller = { frame->return_address, function };
	size_t slot = hs_caller_slot(recorder, caller);
	if (hs_unlikely(slot == HS_NO_CALLER_SLOT)) {
		hs_recorder_leave(recorder);
		return record_any_free(block, function, frame);
	}
	write_free(recorder, caller, slot, hs_lane_begin_now(&recorder->lane), (uintptr_t)block);
	hs_recorder_leave(recorder);
	return block;
}

static void detach_old_block(struct hs_pending_resize *resize)
{
	struct hs_writer out = hs_event_begin(resize->recorder, resize->stamp);
	hs_put_detach(&out, (uintptr_t)resize->old_block);
	hs_lane_publish(&resize->recorder->lane, out);
	resize->stamp = 0;
}

void hs_record_resize_begin(struct hs_pending_resize *resize, void *old_block, size_t size,
                            enum hs_function function, const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_recorder_enter(frame);
	*resize = (struct hs_pending_resize){
		.recorder = recorder,
		.frame = frame,
		.old_block = old_block,
		.records_old = true,
		.records_new = true,
	};
	if (hs_unlikely(!recorder))
		return;

	if (hs_unlikely(recorder->selection.is_partial)) {
		if (hs_is_allocators_call(frame->return_address))
			return;
		resize->records_old = select_free(recorder, old_block, frame->return_address);
		resize->records_new =
			hs_select_allocation(recorder->selection, HS_ALLOCATION_HEAP, size);
		if (!resize->records_old && !resize->records_new)
			return;
	}
	resize->stack = hs_call_site_stack(recorder, frame, function);
	if (hs_unlikely(!resize->stack) || !resize->records_old)
		return;

	/* Another thread may be given the old address before the real call returns. */
	resize->stamp = hs_lane_stamp(&recorder->lane);
	if (!hs_is_single_threaded())
		detach_old_block(resize);
}

/* Starts the event that records the resize. Only a signal handler can have come between. */
HS_INLINE struct hs_writer begin_resize_event(struct hs_pending_resize *resize)
{
	if (hs_unlikely(resize->stamp && !hs_stamp_is_latest(resize->stamp)))
		detach_old_block(resize);
	struct hs_recorder *recorder = resize->recorder;
	return hs_event_begin(recorder,
	                      resize->stamp ? resize->stamp : hs_lane_stamp(&recorder->lane));
}

static void write_resize(struct hs_pending_resize *resize, uint64_t address, size_t size)
{
	struct hs_recorder *recorder = resize->recorder;
	struct hs_writer out = begin_resize_event(resize);

	if (hs_unlikely(!resize->records_old)) {
		write_allocation(recorder, resize->stack, out, address, size);
		return;
	}
	struct hs_address_model *addresses = &recorder->lane.addresses;
	hs_put_head(&out, HS_RECORD_REALLOCATE, resize->stack->slot);
	hs_put_freed(&out, HS_NO_PREFIX, addresses, (uintptr_t)resize->old_block);
	hs_put_allocated(&out, addresses, address, size);
	hs_stack_cache_used(&recorder->stacks, resize->stack);
	hs_lane_publish(&recorder->lane, out);
}

/* For a resize that leaves no new block in the trace. */
HS_COLD static void write_resize_remainder(struct hs_pending_resize *resize, bool has_failed,
                                           size_t size)
{
	struct hs_recorder *recorder = resize->recorder;
	struct hs_writer out = begin_resize_event(resize);
	const struct hs_caller caller = { resize->frame->return_address, resize->stack->function };
	const struct hs_call_note call = { .address = (uintptr_t)resize->old_block,
		                           .size = size,
		                           .stack_slot = resize->stack->slot };

	if (has_failed || !resize->records_old)
		write_note(recorder, out, has_failed ? HS_NOTE_FAILED : HS_NOTE_NOTHING, call);
	else
		write_free(recorder, caller, hs_caller_slot(recorder, caller), out, call.address);
}

void hs_record_resize_end(struct hs_pending_resize *resize, void *new_block, size_t size)
{
	struct hs_recorder *recorder = resize->recorder;
	if (hs_unlikely(!recorder))
		return;
	bool has_failed = !new_block && size;

	if (hs_likely(resize->stack && new_block && resize->records_new))
		write_resize(resize, (uintptr_t)new_block, size);
	else if (resize->stack)
		write_resize_remainder(resize, has_failed, size);

	if (hs_unlikely(recorder->selection.is_partial) && (new_block || has_failed) &&
	    !hs_is_allocators_call(resize->frame->return_address))
		hs_selection_remember(recorder->selection, &recorder->lane, HS_ALLOCATION_HEAP,
		                      (uintptr_t)(has_failed ? resize->old_block : new_block),
		                      has_failed ? resize->records_old : resize->records_new);
	hs_recorder_leave(recorder);
}

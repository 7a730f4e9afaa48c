#include "preload/hooks/patched.h"

#include <string.h>
#include <unwind.h>

#include "preload/hooks/hook.h"
#include "preload/hooks/thunks.h"
#include "preload/modules/nesting.h"
#include "preload/process/attachment.h"
#include "preload/process/ending.h"

enum {
	ABSENT = UINT8_MAX,
	/* A call that began before an attach has left no mark, and may take the slow path twice. */
	EXCUSED_SLOW_CALLS = 2,
};

/* No entry has more arguments, and none has one that is not an integer or a pointer. */
typedef uint64_t real_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

/* By the numbers of their patches. */
static struct entry {
	real_function *real;
	uint64_t address;
	struct hs_address_range module;
	enum hs_entry_shape shape;
	enum hs_function function;
	uint8_t block_at, size_at, count_at; /* Among the arguments, or ABSENT. */
	bool is_glibcs;
} entries[HS_MAX_PATCHES];

bool hs_patched_families_are_merged;

struct call {
	const struct entry *entry;
	const struct hs_hook_frame *frame;
	const uint64_t *arguments;
	size_t size;
};

HS_INLINE uint64_t call_unmarked(const struct call *call)
{
	const uint64_t *in = call->arguments;
	return call->entry->real(in[0], in[1], in[2], in[3], in[4], in[5]);
}

/* The countdown is put back, as the allocator may call exported hooks, which would use it up. */
HS_INLINE uint64_t call_real(const struct call *call)
{
	const struct hs_outer_call outer = {
		.self = &outer,
		.frame = call->frame,
		.return_address = call->frame->return_address,
		.module = call->entry->module,
		.may_call_new_handler = call->entry->shape == HS_ENTRY_NEW,
		.size = call->size,
	};
	const uint64_t bytes_to_skip = hs_bytes_to_skip;
	atomic_signal_fence(memory_order_seq_cst);
	hs_latest_outer_call = &outer;
	uint64_t result = call_unmarked(call);
	hs_latest_outer_call = NULL;
	atomic_signal_fence(memory_order_seq_cst);
	hs_bytes_to_skip = bytes_to_skip;
	return result;
}

HS_INLINE enum hs_function function_of(const struct entry *entry)
{
	if (hs_patched_families_are_merged &&
	    hs_function_family(entry->function) != HS_FAMILY_MALLOC)
		return entry->shape == HS_ENTRY_FREES ? HS_FN_FREE : HS_FN_MALLOC;
	return entry->function;
}

HS_INLINE bool is_loaders(const struct call *call)
{
	return hs_range_holds(hs_loader_range, call->frame->return_address);
}

/* A countdown may be left over from an earlier attach, which did sample. */
HS_INLINE bool sampling_skips(const struct call *call, size_t size)
{
	return hs_sampled_filter && !is_loaders(call) && hs_sampling_skips(size);
}

HS_INLINE bool sampling_skips_free(const struct call *call, uint64_t block)
{
	return hs_sampled_set_rules_out(block) && !is_loaders(call);
}

HS_INLINE void record_allocation(const struct call *call, uint64_t block, size_t size)
{
	if (call->entry->function != HS_FN_CALLOC && call->entry->shape != HS_ENTRY_COPIES)
		hs_clear_stale_pointers((void *)block, 0, size);
	if (!sampling_skips(call, size))
		hs_record_allocation((void *)block, size, function_of(call->entry), call->frame);
}

static uint64_t resize(const struct call *call, uint64_t block)
{
	if (sampling_skips_free(call, block) && sampling_skips(call, call->size))
		return call_real(call);
	struct hs_pending_resize pending;
	hs_record_resize_begin(&pending, (void *)block, call->size, call->entry->function,
	                       call->frame);
	uint64_t resized = call_real(call);
	hs_record_resize_end(&pending, (void *)resized, call->size);
	return resized;
}

/* xallocx(block, size, extra, flags) returns the size that the block then has. */
static uint64_t resize_in_place(const struct call *call, void *block)
{
	uint64_t usable = call_real(call);
	if (usable >= call->size) {
		size_t granted = call->size + HS_MIN(usable - call->size, call->arguments[2]);
		struct hs_pending_resize pending;
		hs_record_resize_begin(&pending, block, granted, HS_FN_XALLOCX, call->frame);
		hs_record_resize_end(&pending, block, granted);
	}
	return usable;
}

HS_COLD static void note_bypass(const struct hs_hook_frame *frame)
{
	static _Atomic uint32_t noted_generation;
	static HS_THREAD_LOCAL uint32_t counted_generation, slow_calls;
	if (noted_generation == hs_process_generation)
		return;
	slow_calls = counted_generation == hs_process_generation ? slow_calls + 1 : 1;
	counted_generation = hs_process_generation;
	if (hs_process_is_attached() && slow_calls <= EXCUSED_SLOW_CALLS)
		return;

	struct hs_recorder *recorder = hs_recorder_enter(frame);
	if (!recorder)
		return;
	noted_generation = hs_process_generation;
	hs_lane_note(&recorder->lane, &(struct hs_note){ .type = HS_NOTE_BYPASS });
	hs_recorder_leave(recorder);
}

HS_INLINE uint64_t record(const struct call *call)
{
	const struct entry *entry = call->entry;
	uint64_t result, block = entry->block_at == ABSENT ? 0 : call->arguments[entry->block_at];
	/* It is not nested, even if it comes from the allocator's module. */
	hs_admitted_caller = call->frame->return_address;

	switch (entry->shape) {
	case HS_ENTRY_FREES:
		if (block && !sampling_skips_free(call, block))
			hs_record_free((void *)block, function_of(entry), call->frame);
		return call_real(call);
	case HS_ENTRY_STORES:
		result = call_real(call);
		record_allocation(call, (int)result ? 0 : *(const uint64_t *)call->arguments[0],
		                  call->size);
		return result;
	case HS_ENTRY_COPIES:
		result = call_real(call);
		if (result)
			record_allocation(call, result, strlen((const char *)result) + 1);
		return result;
	case HS_ENTRY_RESIZES_IN_PLACE:
		return resize_in_place(call, (void *)block);
	case HS_ENTRY_SLOW_PATH:
		note_bypass(call->frame);
		return call_real(call);
	default:
		if (block)
			return resize(call, block);
		result = call_real(call);
		record_allocation(call, result, call->size);
		return result;
	}
}

/* What a new-handler does is the program's. It frees, or it asks for less than has just failed. */
HS_INLINE bool is_nested(const struct call *call)
{
	const struct hs_outer_call *outer = hs_outer_call_of(call->frame->return_address);
	if (!outer)
		return false;
	enum hs_entry_shape shape = call->entry->shape;
	return !outer->may_call_new_handler || shape == HS_ENTRY_SLOW_PATH ||
	       (shape != HS_ENTRY_FREES && call->size >= outer->size);
}

HS_INLINE bool is_glibcs_own(const struct call *call)
{
	uint64_t caller = call->frame->return_address;
	return call->entry->is_glibcs && hs_range_holds(call->entry->module, caller) &&
	       hs_is_direct_call(caller, call->entry->address);
}

/* It leaves no mark, since the caller may be a vfork child, whose TLS is its parent's. */
HS_COLD static uint64_t end_process(const struct call *call)
{
	if (!hs_attachment_is_dormant())
		hs_ending_announce(is_glibcs_own(call) ? HS_END_EXIT : HS_END_IMMEDIATE_EXIT,
		                   (int)call->arguments[0], NULL);
	return call_unmarked(call);
}

__attribute__((used)) uint64_t hs_patched_call(const struct hs_hook_frame *frame,
                                               const uint64_t *registers, uint32_t number);
uint64_t hs_patched_call(const struct hs_hook_frame *frame, const uint64_t *registers,
                         uint32_t number)
{
	const struct entry *entry = &entries[number];
	size_t size = entry->size_at == ABSENT ? 0 : registers[entry->size_at];
	if (entry->count_at != ABSENT)
		size = hs_product(registers[entry->count_at], size);
	const struct call call = { entry, frame, registers, size };
	if (hs_unlikely(entry->shape == HS_ENTRY_EXITS))
		return end_process(&call);

	bool passes_on = is_nested(&call) || is_glibcs_own(&call);
	const struct hs_outer_call *outer = hs_latest_outer_call;
	hs_latest_outer_call = NULL;
	uint64_t result = passes_on || hs_attachment_is_dormant() || !hs_process_ready()
	                          ? call_real(&call)
	                          : record(&call);
	hs_latest_outer_call = outer;
	return entry->shape == HS_ENTRY_FREES ? registers[HS_RESULT_REGISTER] : result;
}

/* The unwinder calls this when an exception, such as bad_alloc, passes a thunk. */
__attribute__((used)) _Unwind_Reason_Code hs_patched_personality(int version,
                                                                 _Unwind_Action actions);
_Unwind_Reason_Code hs_patched_personality(int version, _Unwind_Action actions)
{
	(void)version;
	if (actions & _UA_CLEANUP_PHASE)
		hs_latest_outer_call = NULL;
	return _URC_CONTINUE_UNWIND;
}

HS_HIDDEN void hs_quick_thunk(void);
HS_HIDDEN void hs_careful_thunk(void);
HS_THUNK(hs_quick_thunk, hs_patched_call, hs_patched_personality, 0);
HS_THUNK(hs_careful_thunk, hs_patched_call, hs_patched_personality, 1);

static uint8_t place_of(const struct hs_entry_kind *kind, char letter)
{
	const char *place = strchr(kind->arguments, letter);
	return place ? (uint8_t)(place - kind->arguments) : ABSENT;
}

const char *hs_patched_entry_add(const struct hs_patched_entry *entry)
{
	const struct hs_diversion diversion = {
		.function = entry->function,
		.hook = entry->follows_abi ? hs_quick_thunk : hs_careful_thunk,
		.entry_number = hs_patch_number_for(entry->function.start),
	};
	void *real;
	const char *problem = hs_patch_prepare(&diversion, entry->module, &real);
	/* One that an earlier attach has made may be in use. */
	if (problem || entries[diversion.entry_number].real)
		return problem;

	entries[diversion.entry_number] = (struct entry){
		.real = real,
		.address = entry->function.start,
		.module = entry->module,
		.shape = entry->kind->shape,
		.function = entry->kind->function,
		.block_at = place_of(entry->kind, 'p'),
		.size_at = place_of(entry->kind, 's'),
		.count_at = place_of(entry->kind, 'n'),
		.is_glibcs = entry->is_glibcs,
	};
	return NULL;
}

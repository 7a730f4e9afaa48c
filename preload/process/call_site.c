#include "preload/process/call_site.h"

#include "preload/interpreters/interpreters.h"
#include "preload/modules/loader.h"
#include "preload/record/trace.h"
#include "preload/stack/rule_table.h"

HS_THREAD_LOCAL uint64_t hs_admitted_caller;

bool hs_call_site_is_recorded(struct hs_recorder *recorder, uint64_t caller)
{
	if (!hs_range_holds(hs_loader_range, caller))
		return !hs_is_allocators_call(caller);

	/*
	 * ld.so allocates after mapping a module and before running it, and frees after unmapping
	 * one and before it lets another be loaded. At other times it may be allocating the TLS
	 * table of a new thread, which is all that we see of one that glibc starts by itself.
	 */
	if (hs_loader_is_busy())
		hs_rule_table_scan_modules(&recorder->lane);
	else
		hs_expect_threads();
	return true;
}

static uint64_t key_to_add_under(const struct hs_hook_frame *frame, uint64_t key)
{
	return hs_range_holds(hs_loader_range, frame->return_address) ? 0 : key;
}

static const struct hs_cached_stack *mixed_stack(struct hs_recorder *recorder,
                                                 const struct hs_hook_frame *frame,
                                                 enum hs_function function)
{
	struct hs_mixed_cache *cache = recorder->mixed_stacks;
	uint64_t key;
	const struct hs_cached_stack *native = hs_mixed_find_native(cache, frame, function, &key);
	if (!native) {
		if (!hs_call_site_is_recorded(recorder, frame->return_address))
			return NULL;
		native = hs_mixed_add_native(cache, &recorder->lane, frame, function,
		                             key_to_add_under(frame, key));
	}
	hs_check_stack(native, frame);
	return hs_mixed_stack(cache, &recorder->lane, native, frame);
}

static void make_mixed_cache(void *argument)
{
	struct hs_recorder *recorder = argument;
	recorder->mixed_stacks = hs_mixed_cache_new(recorder->stacks.max_depth);
	if (!recorder->mixed_stacks)
		hs_trace_stop("there was no memory for an interpreter's frames", ENOMEM);
}

HS_COLD static bool start_mixing(struct hs_recorder *recorder)
{
	if (!hs_mixed_cache_fits(recorder->mixed_stacks, recorder->stacks.max_depth))
		hs_run_critical(&recorder->tracer_stack, make_mixed_cache, recorder);
	if (recorder->mixed_stacks)
		hs_mixed_cache_open(recorder->mixed_stacks, &recorder->stacks);
	return recorder->mixes_stacks = recorder->mixed_stacks != NULL;
}

const struct hs_cached_stack *hs_call_site_walk(struct hs_recorder *recorder,
                                                const struct hs_hook_frame *frame,
                                                enum hs_function function, uint64_t key)
{
	if (recorder->mixes_stacks)
		return mixed_stack(recorder, frame, function);
	if (!hs_call_site_is_recorded(recorder, frame->return_address))
		return NULL;

	const struct hs_cached_stack *stack = hs_stack_cache_add(
		&recorder->stacks, &recorder->lane, frame, function, key_to_add_under(frame, key));
	if (hs_unlikely(hs_interpreter) && hs_mixed_is_needed(stack, &recorder->lane) &&
	    start_mixing(recorder))
		return mixed_stack(recorder, frame, function);
	hs_check_stack(stack, frame);
	return stack;
}

bool hs_caller_admit(struct hs_recorder *recorder, uint64_t address)
{
	return hs_call_site_is_recorded(recorder, address) && hs_rule_of(&recorder->lane, address);
}

struct hs_writer hs_caller_write(struct hs_recorder *recorder, struct hs_writer out,
                                 struct hs_caller caller, size_t *slot)
{
	/* Where both slots are taken, the parity is as good as a coin. */
	*slot = hs_caller_first_slot(caller);
	if (recorder->callers[*slot])
		*slot ^= !recorder->callers[*slot ^ 1] || hs_mix(out.parity) % 2;
	hs_put_head(&out, HS_RECORD_CALLER, *slot);
	hs_put_caller(&out, caller.function, caller.address);
	recorder->callers[*slot] =
		hs_range_holds(hs_loader_range, caller.address) ? 0 : hs_caller_key(caller);
	return out;
}

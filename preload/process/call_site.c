#include "preload/process/call_site.h"

#include "preload/modules/loader.h"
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

const struct hs_cached_stack *hs_call_site_walk(struct hs_recorder *recorder,
                                                const struct hs_hook_frame *frame,
                                                enum hs_function function, uint64_t key)
{
	if (!hs_call_site_is_recorded(recorder, frame->return_address))
		return NULL;
	if (hs_range_holds(hs_loader_range, frame->return_address))
		key = 0;
	return hs_stack_cache_add(&recorder->stacks, &recorder->lane, frame, function, key);
}

bool hs_caller_admit(struct hs_recorder *recorder, uint64_t address)
{
	return hs_call_site_is_recorded(recorder, address) && hs_rule_of(&recorder->lane, address);
}

struct hs_writer hs_caller_write(struct hs_recorder *recorder, struct hs_writer out,
                                 struct hs_caller caller)
{
	size_t slot = hs_caller_slot(caller);
	hs_put_head(&out, HS_RECORD_CALLER, slot);
	hs_put_caller(&out, caller.function, caller.address);
	recorder->callers[slot] =
		hs_range_holds(hs_loader_range, caller.address) ? 0 : hs_caller_key(caller);
	return out;
}

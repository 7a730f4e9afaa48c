/*
 * decoder/cli/attach/safe_moment.h: finding a thread that can make a call for us.
 *
 * The call allocates and takes the loader's locks, so the thread must be in the midst of neither.
 */
#pragma once

#include "common/allocator_entries.h"
#include "decoder/cli/attach/stop.h"

struct hs_safety {
	struct hs_tracee *tracee;
	const struct hs_tracee_module *library; /* Ours, once it is loaded. */
	/* The functions of a malloc in the executable, and all that they call there. */
	HS_VECTOR(struct hs_address_range) allocator;
	uint64_t patience_us;
};

/* Fills in `allocator`, from the entries of an executable that defines malloc. */
void hs_safety_add_allocator(struct hs_safety *safety, const struct hs_found_entries *entries);
void hs_safety_free(struct hs_safety *safety);

/*
 * Leaves the thread stopped, since the time that `*since_us` gives. With `will_load`, no other
 * thread is loading a library either: its constructor might wait for this one.
 */
bool hs_stop_at_safe_moment(struct hs_safety *safety, bool will_load,
                            struct hs_stopped_thread *thread, uint64_t *since_us,
                            struct hs_error *err);

#include "decoder/cli/attach/code.h"

#include <errno.h>

#include "decoder/base/clock.h"
#include "decoder/base/units.h"
#include "decoder/cli/attach/frames.h"

enum {
	RETRY_US = 1000
};

static bool holds(const struct hs_tracee *tracee, const struct hs_patch *patch,
                  const uint8_t *bytes)
{
	uint8_t present[HS_MAX_PATCH_BYTES];
	return patch->size <= sizeof(present) &&
	       hs_tracee_read(tracee, patch->address, present, patch->size) &&
	       memcmp(present, bytes, patch->size) == 0;
}

/* A thread that went on from there would land in the midst of the jump. */
static bool is_inside_patch(const hs_patch_list *patches, uint64_t address)
{
	hs_vector_for_each(patch, patches) {
		if (patch->is_wanted && address > patch->address &&
		    address < patch->address + patch->size)
			return true;
	}
	return false;
}

static bool will_return_into_patch(const struct hs_tracee *tracee, const hs_patch_list *patches,
                                   const struct hs_stopped_thread *thread)
{
	bool is_suspect = false;
	hs_address_list interrupted =
		hs_tracee_interrupted_code(tracee, thread, thread->registers.rsp);
	hs_vector_for_each(address, &interrupted)
		is_suspect |= is_inside_patch(patches, *address);
	hs_vector_free(&interrupted);
	if (!is_suspect)
		return false;

	/* The frame may be left over from a handler that has returned. */
	struct hs_tracee_frames frames = hs_tracee_unwind(tracee, thread);
	hs_vector_free(&frames.code);
	return frames.end != HS_FRAMES_COMPLETE;
}

static bool is_in_the_way(const struct hs_safety *safety, const hs_patch_list *patches,
                          const struct hs_stopped_thread *thread)
{
	/* In the library, it may be about to write an event to the trace before. */
	return thread->is_stopped &&
	       (is_inside_patch(patches, thread->registers.rip) ||
	        hs_range_holds(safety->library->extent, thread->registers.rip) ||
	        will_return_into_patch(safety->tracee, patches, thread));
}

static bool fail_to_write(const struct hs_tracee *tracee, struct hs_error *err)
{
	int error = errno;
	if (!hs_tracee_read(tracee, tracee->libc->extent.start, &(char){ 0 }, 1))
		return hs_tracee_fail_as_gone(tracee, err);
	return hs_fail(err, "Its code cannot be written: %s.", strerror(error));
}

/* A module that has been unloaded meanwhile no longer holds the bytes that are expected. */
static bool write_patches(const struct hs_tracee *tracee, const hs_patch_list *patches,
                          struct hs_error *err)
{
	hs_vector_for_each(patch, patches) {
		if (patch->is_wanted && holds(tracee, patch, patch->original) &&
		    !hs_tracee_write(tracee, patch->address, patch->patched, patch->size))
			return fail_to_write(tracee, err);
	}
	return true;
}

static bool try_to_patch(const struct hs_safety *safety, const hs_patch_list *patches,
                         bool *is_done, struct hs_error *err)
{
	hs_stopped_threads threads = { 0 };
	bool is_fine = hs_threads_stop(safety->tracee->pid, &threads, err);
	*is_done = is_fine;
	for (size_t i = 0; i < threads.count && *is_done; i++)
		*is_done = !is_in_the_way(safety, patches, &threads.items[i]);
	if (*is_done)
		is_fine = write_patches(safety->tracee, patches, err);
	hs_threads_resume(&threads);
	return is_fine;
}

bool hs_code_patch(const struct hs_safety *safety, const hs_patch_list *patches, uint64_t *pause_us,
                   struct hs_error *err)
{
	const struct hs_tracee *tracee = safety->tracee;
	hs_vector_for_each(patch, patches) {
		if (patch->is_wanted &&
		    !hs_tracee_write(tracee, patch->trampoline_at, patch->trampoline,
		                     sizeof(patch->trampoline)))
			return fail_to_write(tracee, err);
	}

	const uint64_t deadline_us = hs_clock_us(CLOCK_MONOTONIC) + safety->patience_us;
	for (*pause_us = 0;; usleep(RETRY_US)) {
		bool is_done;
		hs_tracee_refresh(safety->tracee);
		uint64_t start_us = hs_clock_us(CLOCK_MONOTONIC);
		if (!try_to_patch(safety, patches, &is_done, err))
			return false;
		uint64_t end_us = hs_clock_us(CLOCK_MONOTONIC);
		*pause_us = HS_MAX(*pause_us, end_us - start_us);
		if (is_done)
			return true;
		if (end_us > deadline_us)
			return hs_fail(
				err,
				"For %s, some thread was always within the bytes that are to be "
				"patched.\nTry again, with a longer --wait.",
				HS_DURATION(safety->patience_us));
	}
}

static bool has_any(const struct hs_tracee *tracee, const hs_patch_list *patches)
{
	hs_vector_for_each(patch, patches) {
		if (holds(tracee, patch, patch->patched))
			return true;
	}
	return false;
}

/* No thread can be in the midst of a jump, and one in a trampoline finds its way back. */
bool hs_code_restore(const struct hs_tracee *tracee, const hs_patch_list *patches,
                     uint64_t *pause_us, struct hs_error *err)
{
	*pause_us = 0;
	if (!has_any(tracee, patches))
		return true;

	const uint64_t start_us = hs_clock_us(CLOCK_MONOTONIC);
	hs_stopped_threads threads = { 0 };
	bool is_fine = hs_threads_stop(tracee->pid, &threads, err);
	hs_vector_for_each(patch, patches) {
		if (is_fine && holds(tracee, patch, patch->patched) &&
		    !hs_tracee_write(tracee, patch->address, patch->original, patch->size))
			is_fine = fail_to_write(tracee, err);
	}
	hs_threads_resume(&threads);
	*pause_us = hs_clock_us(CLOCK_MONOTONIC) - start_us;
	return is_fine;
}

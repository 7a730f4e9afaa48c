/* preload/snapshot/thread_state.h: where a thread may hold pointers, outside shared memory. */
#pragma once

#include "preload/record/lane.h"
#include "preload/snapshot/arch.h"

struct hs_thread_state {
	uint64_t registers[HS_REGISTER_COUNT];
	uint64_t red_zone_bytes; /* In use below the stack pointer. */
	struct hs_address_range vector_registers;
	uint64_t thread_pointer;
	bool was_interrupted; /* So its PC is no return address. */
	pid_t tid;
	char name[16];
};

/* Of the code that a signal has interrupted. */
void hs_thread_state_from_signal(struct hs_thread_state *state, const ucontext_t *context);

/* Sets all but the registers, for the calling thread. */
void hs_thread_state_identify(struct hs_thread_state *state);

/* Of the calling function. It holds for as long as that has not returned. */
HS_INLINE void hs_thread_state_capture(struct hs_thread_state *state)
{
	hs_thread_state_identify(state);
	hs_capture_registers(state->registers);
}

/*
 * Makes a captured state that of the tracer's caller, or of a frame up to so many of libc's further
 * out. Frames have slots that they never write, in which earlier calls have left pointers that
 * would hide leaks. Where unwinding fails, more frames stay. Call in a critical section, before any
 * thread is stopped.
 */
void hs_thread_state_leave_tracer(struct hs_thread_state *state, unsigned further_frames);

/*
 * Makes them those of the caller, in a module that is known. Call in a critical section, on a
 * tracer stack.
 */
bool hs_registers_step_out(uint64_t registers[HS_REGISTER_COUNT]);

/*
 * The lowest address of its stack that is in use, if its frames lead up to `top`. Otherwise 0: it
 * may be on a fiber whose stack is an array in an outer frame, with the fiber's caller below that.
 */
uint64_t hs_thread_state_lowest_use(const struct hs_thread_state *state, uint64_t top);

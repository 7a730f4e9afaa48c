/*
 * preload/snapshot/sleep.h: letting a system call go on that a snapshot's signal has interrupted.
 *
 * Whatever SA_RESTART says, a handler ends nanosleep, poll and their kin with EINTR. Without a
 * handler the kernel would have restarted them, so ours does as much on its way out.
 */
#pragma once

#include <ucontext.h>

#include "preload/base/sys.h"

/*
 * What a thread was doing before it was signalled. The signal's context no longer tells all that.
 */
struct hs_sleep {
	long number; /* Of the system call; negative if it was in none. */
	uint64_t first_argument;
	uint64_t sp; /* 0 if the thread was running, or /proc would not say. */
	uint64_t pc;
};

/* Call in a critical section. */
struct hs_sleep hs_sleep_of(pid_t tid);

/* Whether the thread's stack can take a signal, as far as is known. */
bool hs_sleep_has_room_for_signal(const struct hs_sleep *sleep);

/* First thing in a handler: if the thread was on its way back into a call, puts it there. */
void hs_sleep_settle(ucontext_t *context);

/*
 * Last thing in a handler that runs with all signals blocked. It may not return. `seen` may be all
 * zeroes, and `own_signals` are those whose being pending is no reason to end the call.
 */
void hs_sleep_resume(ucontext_t *context, const struct hs_sleep *seen, uint64_t own_signals);

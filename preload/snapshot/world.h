/*
 * preload/snapshot/world.h: stopping the other threads.
 *
 * A thread is asked by a signal, and stops only between events: inside one, a realloc may have
 * moved a block to where the trace does not yet know of it. It then holds no lock of the tracer's.
 */
#pragma once

#include "preload/base/wiped_on_fork.h"
#include "preload/snapshot/sleep.h"
#include "preload/snapshot/thread_state.h"

struct hs_world {
	uint32_t threads; /* The caller's is not counted. */
	uint32_t running_threads;
};

/* Call these three in a critical section, from one thread at a time. */

/* Gives up on a thread that sleeps through a second of asking, or cannot take a signal. */
struct hs_world hs_world_stop(void);
/* Visits the stopped threads: start with `*position` 0; NULL ends. */
const struct hs_thread_state *hs_world_next_stopped(size_t *position);
void hs_world_resume(void);

static inline bool hs_world_is_stopping(void)
{
	return hs_wiped_on_fork.stop_round % 2;
}

/* Waits here while the world is stopped. Call between events, with signals blocked. */
void hs_world_wait(const struct hs_thread_state *state);

/*
 * From the handler of the signal. `state` is NULL if the thread cannot stop just now. `sleep` is
 * set to what the thread was seen to be doing.
 */
void hs_world_answer(const struct hs_thread_state *state, struct hs_sleep *sleep);

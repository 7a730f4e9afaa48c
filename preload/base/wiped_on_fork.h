/*
 * preload/base/wiped_on_fork.h: state that every forked child finds zeroed.
 *
 * The kernel wipes this page however the child was made, so even after a bare clone the locks are
 * open, and the first event sees that the process is a new one.
 */
#pragma once

#include <stdatomic.h>

#include "preload/base/arch.h"

enum {
	HS_MAX_LOCKS = 12
};

struct hs_wiped_on_fork {
	/* Raised when each thread must look up before its next event. 0: not set up yet. */
	_Atomic uint64_t epoch;
	_Alignas(64) _Atomic uint32_t locks[HS_MAX_LOCKS]; /* The futex words of lock.h. */
	/*
	 * Threads that are in a critical section or a system call of ours, which a new filter must
	 * wait for.
	 */
	_Atomic int32_t calling_threads;
	_Atomic int32_t closing_threads; /* In a dlclose that the loader will not tell us of. */

	/* For preload/snapshot/. */
	atomic_bool is_taking_snapshot;
	atomic_bool is_serving_snapshot; /* One that `heapscribe ctl` has asked for. */
	_Atomic uint32_t execs_under_way;
	_Atomic uint32_t stop_round;    /* Odd while threads are to stop. */
	_Atomic uint32_t stop_visitors; /* Threads that are looking at the table of threads. */
	_Atomic uint32_t postponement;
	_Atomic int reminder_plus_one; /* A timer. */
} __attribute__((aligned(HS_MAX_PAGE_BYTES)));

extern HS_HIDDEN struct hs_wiped_on_fork hs_wiped_on_fork;

static inline void hs_epoch_raise(void)
{
	atomic_fetch_add(&hs_wiped_on_fork.epoch, 1);
}

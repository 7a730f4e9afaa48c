/*
 * preload/base/fresh.h: state that every forked child finds zeroed.
 *
 * The kernel wipes this page however the child was made, so even after a bare clone the locks are
 * open, and the first event sees that the process is a new one.
 */
#pragma once

#include <stdatomic.h>

#include "preload/base/arch.h"
#include "preload/base/sys.h"

/* Take one only while aside (aside.h), and only in the order of this list. */
enum hs_lock {
	HS_LOCK_START,
	HS_LOCK_CONTROL,
	HS_LOCK_THREADS,
	HS_LOCK_MODULES, /* Also guards changes to the rule table. */
	HS_LOCK_SELECTION,
	HS_LOCK_AREAS,
	HS_LOCK_TRACE,
	HS_LOCK_PAGES,
	HS_LOCK_LOG,
	HS_LOCK_COUNT,
};

struct hs_fresh {
	/* Raised when each thread must look up before its next event. 0: not set up yet. */
	_Atomic uint64_t epoch;
	_Alignas(64) _Atomic uint32_t locks[HS_LOCK_COUNT];
	/* Threads that are aside or in a system call of ours, which a new filter must wait for. */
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

extern HS_HIDDEN struct hs_fresh hs_fresh;

/* Asks the kernel to wipe the page at each fork. */
void hs_fresh_start(void);

static inline void hs_epoch_raise(void)
{
	atomic_fetch_add(&hs_fresh.epoch, 1);
}

void hs_lock(enum hs_lock lock);
void hs_unlock(enum hs_lock lock);

/* In a forked child that has yet to take it: whether what it guards may be half changed. */
bool hs_lock_was_held_at_fork(enum hs_lock lock);

#ifdef HS_DEBUG
/* These ask about the calling thread. */
bool hs_holds_lock(enum hs_lock lock);
bool hs_holds_any_lock(void);
#endif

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
	HS_LOCK_MODULES, /* Also guards libunwind and changes to the rule table. */
	HS_LOCK_SELECTION,
	HS_LOCK_AREAS,
	HS_LOCK_TRACE,
	HS_LOCK_PAGES,
	HS_LOCK_COUNT,
};

struct hs_fresh {
	/* Raised when each thread must look up before its next event. 0: not set up yet. */
	_Atomic uint64_t epoch;
	_Alignas(64) _Atomic uint32_t locks[HS_LOCK_COUNT];
	_Atomic uint32_t forks_under_way;
	_Atomic uint32_t inside_fork_gate;

	/* For preload/snapshot/. */
	atomic_bool is_taking_snapshot;
	atomic_bool is_serving_snapshot; /* One that `heapscribe ctl` has asked for. */
	_Atomic uint32_t stop_round;     /* Odd while threads are to stop. */
	_Atomic uint32_t stop_visitors;  /* Threads that are looking at the table of threads. */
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

/*
 * Brackets work that holds a lock of the loader or of libunwind, which a child could never release.
 * A fork waits for such work and holds up new work, but only for a while: another library's fork
 * handler may be waiting for the thread that we hold up.
 */
void hs_fork_gate_enter(void);
void hs_fork_gate_leave(void);
void hs_fork_gate_close(void);
void hs_fork_gate_open(void);

/* preload/base/lock.h: the tracer's locks. A forked child finds all of them open. */
#pragma once

#include "preload/base/assert.h"
#include "preload/base/sys.h"
#include "preload/base/wiped_on_fork.h"

/* Take one only in a critical section, and only in the order of this list. */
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

void hs_lock(enum hs_lock lock);
void hs_unlock(enum hs_lock lock);

/* In a forked child that has yet to take it: whether what it guards may be half changed. */
bool hs_lock_was_held_at_fork(enum hs_lock lock);

#ifdef HS_DEBUG
/* These ask about the calling thread. */
bool hs_holds_lock(enum hs_lock lock);
bool hs_holds_any_lock(void);
#endif

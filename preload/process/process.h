/* preload/process/process.h: which process this is, and whether it is being traced. */
#pragma once

#include "preload/base/critical_section.h"
#include "preload/base/wiped_on_fork.h"

/* Counts the traces that this memory has had, from 1: each fork and attach begins one. */
extern HS_HIDDEN uint32_t hs_process_generation;

/* The process that the trace is of. A vfork child runs with the same memory and another pid. */
extern HS_HIDDEN pid_t hs_process_pid;

/* Set where this image has no trace, and never will. The hooks then only pass calls on. */
extern HS_HIDDEN atomic_bool hs_process_is_untraced;

/*
 * Any hook may be the first to run, and must then start the tracer, which in turn sets up the
 * hooks. So the start is a callback. start/early.c sets it before any hook can be called.
 */
extern HS_HIDDEN void (*hs_process_starter)(void);

/* Calls that, and says whether the process is traced. */
bool hs_process_start(void);

/*
 * Starts the tracer if need be, and says whether the call is one to record. It is not if the
 * process is untraced, or if the caller is the tracer itself.
 */
HS_INLINE bool hs_process_ready(void)
{
	if (hs_unlikely(hs_in_critical_section))
		return false;
	if (hs_unlikely(!atomic_load_explicit(&hs_wiped_on_fork.epoch, memory_order_acquire)))
		return !hs_process_is_untraced && hs_process_start();
	return true;
}

static inline bool hs_process_is_vfork_child(void)
{
	return hs_sys_getpid() != hs_process_pid;
}

/* preload/start/start.h: the beginning of a process image's trace, after an exec, a fork or an
 * attach. */
#pragma once

#include "common/sink.h"

/*
 * Opens the trace, unless that is done or the process is untraced. Any hook may be the first to
 * call it, with any lock held, so it neither allocates nor asks the loader.
 */
void hs_start_tracing(void);

/* Does what takes libc's locks or needs `environ`, and so cannot be done from a hook. */
void hs_start_from_constructor(void);

/* The part of that which an attached library needs too. Call it once, outside a critical section.
 */
void hs_start_watching_forks(void);

/*
 * Opens a trace for `heapscribe attach`: to the sink that `make_sink` gives, or with none to
 * HEAPSCRIBE_OUTPUT. `is_idle` says that no thread is still in an event of an earlier trace.
 * Returns false with errno set. Call in a critical section, with the loader's lock held.
 */
bool hs_start_after_attach(struct hs_sink *(*make_sink)(void), bool is_idle);

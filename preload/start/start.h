/* preload/start/start.h: the beginning of a process image's trace, after an exec or a fork. */
#pragma once

/*
 * Opens the trace, unless that is done or the process is untraced. Any hook may be the first to
 * call it, with any lock held, so it neither allocates nor asks the loader.
 */
void hs_start_tracing(void);

/* Does what takes libc's locks or needs `environ`, and so cannot be done from a hook. */
void hs_start_from_constructor(void);

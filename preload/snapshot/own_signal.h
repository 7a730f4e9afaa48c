/*
 * preload/snapshot/own_signal.h: a signal that the program can neither block nor be using.
 *
 * It is the one with which glibc makes every thread follow a setuid(). Ours are told from those
 * by their value, and glibc's are passed on to its handler.
 */
#pragma once

#include <ucontext.h>

#include "preload/base/sys.h"

enum {
	HS_OWN_SIGNAL = 33
};

/* These run in the signal's handler, with signals blocked. */
struct hs_own_signal_handlers {
	void (*on_stop)(ucontext_t *context);
	void (*on_reminder)(ucontext_t *context);
};

/* Call before any of the rest. */
void hs_own_signal_set_handlers(struct hs_own_signal_handlers given);

/* Call these in a critical section. */

/* Before each use, as glibc puts its handler in place when the first thread is created. */
bool hs_own_signal_install(void);

/* Makes that thread call `on_stop`. */
bool hs_own_signal_send(pid_t tid);

/* Makes this thread call `on_reminder` after a while, unless that is cancelled. */
bool hs_own_signal_remind(long delay_ns);
void hs_own_signal_cancel_reminder(void);

/* Takes back those that this thread has not received, as it had blocked them by a raw call. */
void hs_own_signal_discard(void);

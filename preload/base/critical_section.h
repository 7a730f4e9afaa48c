/*
 * preload/base/critical_section.h: where the tracer takes locks and does slow work.
 *
 * A critical section runs with signals blocked, so that no handler meets a lock that its thread
 * holds. It does not exclude other threads. Given a stack of the tracer's, it runs there, so that a
 * small stack of the program's cannot overflow. It must never wait for anything that the program
 * can hold, since the program's signals cannot reach the thread meanwhile.
 */
#pragma once

#include <sys/uio.h>

#include "preload/base/assert.h"
#include "preload/base/sys.h"

struct hs_tracer_stack {
	_Alignas(16) uint8_t bytes[64 * HS_KIB];
};

/*
 * With no `stack`, the work stays on the program's and must need little of it. Inside a critical
 * section this is a plain call, which does not change the stack.
 */
void hs_run_critical(struct hs_tracer_stack *stack, void (*work)(void *), void *argument);

/*
 * For work that needs a tracer stack, in a thread that may have none. All threads share this one,
 * so the work runs under HS_LOCK_START. Call in a critical section.
 */
void hs_call_on_shared_stack(void (*work)(void *), void *argument);

/*
 * Waits, for up to a second, until no other thread is in a critical section or a system call of
 * ours.
 */
void hs_await_critical_sections(void);

/* Only changes the stack: it blocks no signal. */
HS_HIDDEN void hs_call_on_stack(void *argument, void (*work)(void *), void *stack_top);

/*
 * Around a wait that may be long: unblocks SIGINT, SIGTERM, SIGHUP and SIGQUIT where they would end
 * the program, so that it can still be killed.
 */
void hs_critical_wait_begin(void);
void hs_critical_wait_end(void);

/*
 * Writes all the parts, at `offset` or, if that is negative, at the descriptor's own position.
 * Takes back the SIGPIPE or SIGXFSZ that a failure raises. At most 4 parts.
 */
bool hs_critical_write(int fd, const struct iovec *parts, size_t count, int64_t offset);

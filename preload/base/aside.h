/*
 * preload/base/aside.h: where the tracer does anything slow.
 *
 * Work done aside runs on the tracer's own stack, so that a small one cannot overflow, and with
 * signals blocked, so that no handler meets a lock that its thread holds. It must never wait for
 * anything that the program can hold, since the program's signals cannot reach the thread
 * meanwhile.
 */
#pragma once

#include <sys/uio.h>

#include "preload/base/assert.h"
#include "preload/base/sys.h"

struct hs_side_stack {
	_Alignas(16) uint8_t bytes[64 * HS_KIB];
};

/* With no `stack`, light work stays on the program's. If aside already, this is a plain call. */
void hs_aside(struct hs_side_stack *stack, void (*work)(void *), void *argument);

/*
 * For work that needs a side stack, in a thread that may have none. All threads share this one,
 * so the work runs under HS_LOCK_START. Call while aside.
 */
void hs_call_on_shared_stack(void (*work)(void *), void *argument);

/* Waits, for up to a second, until no other thread is aside or in a system call of ours. */
void hs_aside_await_others(void);

/* The change of stack alone. */
HS_HIDDEN void hs_call_on_stack(void *argument, void (*work)(void *), void *stack_top);

/* Around a wait that may be long: lets in those of ^C and its kin that would end the program. */
void hs_aside_wait_begin(void);
void hs_aside_wait_end(void);

/*
 * Writes all the parts, at `offset` or, if that is negative, at the descriptor's own position.
 * Takes back the SIGPIPE or SIGXFSZ that a failure raises. At most 4 parts.
 */
bool hs_aside_write(int fd, const struct iovec *parts, size_t count, int64_t offset);

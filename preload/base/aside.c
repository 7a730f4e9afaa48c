#include "preload/base/aside.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "preload/base/arch.h"

#define ALL_SIGNALS (~(uint64_t)0)

HS_THREAD_LOCAL bool hs_inside_tracer;

static HS_THREAD_LOCAL uint64_t program_mask;

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl hs_call_on_stack\n"
        ".hidden hs_call_on_stack\n"
        ".type hs_call_on_stack, %function\n"
        "hs_call_on_stack:\n"
        ".cfi_startproc\n" HS_CALL_ON_STACK_CODE ".cfi_endproc\n"
        ".size hs_call_on_stack, . - hs_call_on_stack\n"
        ".popsection\n");

void hs_aside(struct hs_side_stack *stack, void (*work)(void *), void *argument)
{
	if (hs_inside_tracer) {
		work(argument);
		return;
	}

	HS_KEEP_ERRNO;
	program_mask = hs_sys_sigmask(SIG_SETMASK, ALL_SIGNALS);
	hs_inside_tracer = true;
	if (stack)
		hs_call_on_stack(argument, work, stack + 1);
	else
		work(argument);
	hs_inside_tracer = false;
	hs_sys_sigmask(SIG_SETMASK, program_mask);
}

void hs_aside_wait_begin(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	uint64_t deadly = 0;

	for (size_t i = 0; i < HS_COUNT_OF(endings); i++) {
		/* The kernel's struct sigaction: the handler comes first. */
		uint64_t action[4];
		if (syscall(SYS_rt_sigaction, endings[i], NULL, action, sizeof(uint64_t)) == 0 &&
		    action[0] == (uintptr_t)SIG_DFL)
			deadly |= hs_signal_bit(endings[i]);
	}
	hs_sys_sigmask(SIG_UNBLOCK, deadly & ~program_mask);
}

void hs_aside_wait_end(void)
{
	HS_KEEP_ERRNO;
	hs_sys_sigmask(SIG_SETMASK, ALL_SIGNALS);
}

static uint64_t pending_signals(void)
{
	uint64_t pending = 0;
	syscall(SYS_rt_sigpending, &pending, sizeof(pending));
	return pending;
}

/* One that was pending before is the program's, and ours has merged with it. */
static void take_back_signal(uint64_t pending_before)
{
	HS_KEEP_ERRNO;
	const struct timespec at_once = { 0 };
	uint64_t raised = errno == EPIPE   ? hs_signal_bit(SIGPIPE)
	                  : errno == EFBIG ? hs_signal_bit(SIGXFSZ)
	                                   : 0;
	if (raised & ~pending_before)
		syscall(SYS_rt_sigtimedwait, &raised, NULL, &at_once, sizeof(raised));
}

bool hs_aside_write(int fd, const struct iovec *parts, size_t count, int64_t offset)
{
	struct iovec left[4];
	memcpy(left, parts, count * sizeof(*parts));
	uint64_t pending_before = pending_signals();

	for (struct iovec *part = left; part < left + count;) {
		long part_count = left + count - part;
		long written = offset < 0 ? syscall(SYS_writev, fd, part, part_count)
		                          : syscall(SYS_pwritev, fd, part, part_count, offset, 0);
		if (written < 0 && errno == EAGAIN) {
			struct pollfd writable = { .fd = fd, .events = POLLOUT };
			syscall(SYS_ppoll, &writable, 1, NULL, NULL, 0);
		} else if (written < 0 && errno != EINTR) {
			take_back_signal(pending_before);
			return false;
		}

		size_t done = written < 0 ? 0 : (size_t)written;
		offset += offset < 0 ? 0 : (int64_t)done;
		for (; part < left + count && done >= part->iov_len; part++)
			done -= part->iov_len;
		if (done)
			*part = (struct iovec){ (char *)part->iov_base + done,
				                part->iov_len - done };
	}
	return true;
}

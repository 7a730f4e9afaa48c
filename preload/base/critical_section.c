#include "preload/base/critical_section.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "preload/base/lock.h"
#include "preload/base/seccomp.h"
#include "preload/base/wiped_on_fork.h"

#define ALL_SIGNALS (~(uint64_t)0)

enum {
	PAUSE_NS = 1000 * 1000,
	MAX_PAUSES = 1000
};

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

void hs_run_critical(struct hs_tracer_stack *stack, void (*work)(void *), void *argument)
{
	if (hs_in_critical_section) {
		work(argument);
		return;
	}

	HS_KEEP_ERRNO;
	static const uint64_t all_signals = ALL_SIGNALS;
	uint64_t mask = 0;
	hs_wiped_on_fork.calling_threads++;
	size_t filters = hs_seccomp_count;
	bool has_blocked =
		hs_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &mask, sizeof(mask)) == 0;
	program_mask = mask;
	hs_filters_at_entry = filters;
	hs_in_critical_section = true;
	if (stack)
		hs_call_on_stack(argument, work, stack + 1);
	else
		work(argument);
	HS_ASSERT(!hs_holds_any_lock());
	hs_in_critical_section = false;
	/*
	 * A seccomp filter that has come since is not consulted: it is not installed until we are
	 * done.
	 */
	if (has_blocked)
		hs_enter_kernel(
			HS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask)));
	hs_wiped_on_fork.calling_threads--;
}

void hs_call_on_shared_stack(void (*work)(void *), void *argument)
{
	static struct hs_tracer_stack stack;
	hs_lock(HS_LOCK_START);
	hs_call_on_stack(argument, work, &stack + 1);
	hs_unlock(HS_LOCK_START);
}

void hs_await_critical_sections(void)
{
	HS_ASSERT(hs_in_critical_section && !hs_holds_any_lock());
	/* A jump out of a signal handler can leave the count too high, so the wait is bounded. */
	for (int pauses = 0; hs_wiped_on_fork.calling_threads > 1 && pauses < MAX_PAUSES; pauses++)
		hs_sys_pause(PAUSE_NS);
}

void hs_critical_wait_begin(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	uint64_t deadly = 0;

	for (size_t i = 0; i < HS_COUNT_OF(endings); i++) {
		struct hs_signal_action action;
		if (hs_sys_sigaction(endings[i], NULL, &action) &&
		    (uintptr_t)action.handler == (uintptr_t)SIG_DFL)
			deadly |= hs_signal_bit(endings[i]);
	}
	hs_sys_sigmask(SIG_UNBLOCK, deadly & ~program_mask);
}

void hs_critical_wait_end(void)
{
	HS_KEEP_ERRNO;
	hs_sys_sigmask(SIG_SETMASK, ALL_SIGNALS);
}

/*
 * Consumes the signal that a failed write has raised. One that was pending before is the program's,
 * and ours has merged with it, so it stays.
 */
static void take_back_signal(uint64_t pending_before)
{
	HS_KEEP_ERRNO;
	const struct timespec at_once = { 0 };
	uint64_t raised = errno == EPIPE   ? hs_signal_bit(SIGPIPE)
	                  : errno == EFBIG ? hs_signal_bit(SIGXFSZ)
	                                   : 0;
	if (raised & ~pending_before)
		hs_syscall(SYS_rt_sigtimedwait, &raised, NULL, &at_once, sizeof(raised));
}

/* Seccomp filters often allow the calls for one part alone. */
static long write_some(int fd, const struct iovec *parts, long count, int64_t offset)
{
	long written = offset < 0 ? hs_syscall(SYS_writev, fd, parts, count)
	                          : hs_syscall(SYS_pwritev, fd, parts, count, offset, 0);
	if (written >= 0 || errno != HS_EFORBIDDEN)
		return written;
	return offset < 0 ? hs_syscall(SYS_write, fd, parts->iov_base, parts->iov_len)
	                  : hs_syscall(SYS_pwrite64, fd, parts->iov_base, parts->iov_len, offset);
}

bool hs_critical_write(int fd, const struct iovec *parts, size_t count, int64_t offset)
{
	struct iovec left[4];
	HS_ASSERT(hs_in_critical_section && count <= HS_COUNT_OF(left));
	memcpy(left, parts, count * sizeof(*parts));
	uint64_t pending_before = hs_sys_pending_signals();

	for (struct iovec *part = left; part < left + count;) {
		long written = write_some(fd, part, left + count - part, offset);
		if (written < 0 && errno == EAGAIN) {
			struct pollfd writable = { .fd = fd, .events = POLLOUT };
			hs_syscall(SYS_ppoll, &writable, 1, NULL, NULL, 0);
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

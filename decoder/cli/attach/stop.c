#include "decoder/cli/attach/stop.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "decoder/base/clock.h"

enum {
	/* The other threads stand still meanwhile. */
	PATIENCE_US = 2 * 1000 * 1000,
	LOOK_AGAIN_NS = 10 * 1000 * 1000,
	WATCHDOG_SECONDS = 10,
	/* Older headers lack these. */
	IO_PGETEVENTS = 333,
	IO_URING_ENTER = 426,
	EPOLL_PWAIT2 = 441,
};

/* These fail with EINTR after any stop, even if no handler runs. For some it takes a timeout. */
static bool is_never_restarted(uint64_t number)
{
	static const uint16_t numbers[] = {
		SYS_epoll_wait, SYS_epoll_pwait, EPOLL_PWAIT2,     SYS_rt_sigtimedwait,
		SYS_semop,      SYS_semtimedop,  SYS_io_getevents, IO_PGETEVENTS,
		IO_URING_ENTER, SYS_accept,      SYS_accept4,      SYS_connect,
		SYS_recvfrom,   SYS_recvmsg,     SYS_recvmmsg,     SYS_sendto,
		SYS_sendmsg,    SYS_sendmmsg,    SYS_read,         SYS_readv,
		SYS_write,      SYS_writev,      SYS_sendfile,     SYS_splice,
	};
	for (size_t i = 0; i < HS_COUNT_OF(numbers); i++) {
		if (numbers[i] == number)
			return true;
	}
	return false;
}

bool hs_thread_is_waiting(const struct hs_stopped_thread *thread)
{
	int64_t result = (int64_t)thread->registers.rax;
	return (int64_t)thread->registers.orig_rax >= 0 &&
	       (result == HS_RESTART_UNLESS_HANDLER_FORBIDS ||
	        result == HS_RESTART_UNLESS_HANDLED || result == HS_RESTART_WITH_REMAINDER ||
	        result == HS_RESTART_ALWAYS);
}

static void take_stop(struct hs_stopped_thread *thread, int status)
{
	int signal = status & 0xff;
	bool is_ours = status >> 8 == PTRACE_EVENT_STOP;
	thread->is_suspended = is_ours && signal != SIGTRAP;
	thread->signal = is_ours ? 0 : signal;

	struct user_regs_struct *registers = &thread->registers;
	thread->is_stopped = ptrace(PTRACE_GETREGS, thread->tid, 0, registers) == 0;
	if (thread->is_stopped && (int64_t)registers->rax == -EINTR &&
	    is_never_restarted(registers->orig_rax)) {
		registers->rax = (uint64_t)(int64_t)HS_RESTART_UNLESS_HANDLED;
		ptrace(PTRACE_SETREGS, thread->tid, 0, registers);
	}
}

static bool has_ended(pid_t tid)
{
	return strchr("ZX", hs_proc_state(tid));
}

/* It does not consume the stop, as that would lose the thread's signal if we then died. */
static bool await_stop(struct hs_stopped_thread *thread, uint64_t deadline_us, struct hs_error *err)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);

	for (;;) {
		siginfo_t info = { 0 };
		if (waitid(P_PID, (id_t)thread->tid, &info,
		           WSTOPPED | WEXITED | __WALL | WNOHANG | WNOWAIT) != 0)
			return true;
		if (info.si_pid && info.si_code == CLD_TRAPPED) {
			take_stop(thread, info.si_status);
			return true;
		}
		if (info.si_pid) {
			waitpid(thread->tid, NULL, __WALL);
			return true;
		}
		/* The end of a first thread is not reported while others live. */
		if (sigtimedwait(&child, NULL, &(struct timespec){ .tv_nsec = LOOK_AGAIN_NS }) <
		            0 &&
		    has_ended(thread->tid))
			return true;
		if (hs_clock_us(CLOCK_MONOTONIC) > deadline_us)
			return hs_fail(
				err,
				"Its thread %d does not stop: it is frozen, or waits for a disk or "
				"for a vfork child.\nTry again later.",
				thread->tid);
	}
}

/* For a thread that has ended there is nothing to wait for, and `*is_seized` stays false. */
static bool interrupt(pid_t pid, pid_t tid, bool *is_seized, struct hs_error *err)
{
	*is_seized = ptrace(PTRACE_SEIZE, tid, 0, 0) == 0;
	if (*is_seized)
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	else if (errno != ESRCH && !has_ended(tid))
		return hs_tracee_fail_for_rights(
			hs_proc_status_number(tid, "TracerPid") ? tid : pid, err);
	return true;
}

bool hs_thread_stop(pid_t pid, struct hs_stopped_thread *thread, struct hs_error *err)
{
	bool is_seized;
	return interrupt(pid, thread->tid, &is_seized, err) &&
	       (!is_seized || await_stop(thread, hs_clock_us(CLOCK_MONOTONIC) + PATIENCE_US, err));
}

void hs_thread_resume(struct hs_stopped_thread *thread)
{
	/* If it was killed while it stood, its parent hears of that only once we have. */
	if (thread->is_stopped && ptrace(PTRACE_DETACH, thread->tid, 0, (long)thread->signal) != 0)
		waitpid(thread->tid, NULL, __WALL | WNOHANG);
	thread->is_stopped = false;
}

static bool is_listed(const hs_stopped_threads *threads, size_t count, pid_t tid)
{
	for (size_t i = 0; i < count; i++) {
		if (threads->items[i].tid == tid)
			return true;
	}
	return false;
}

/* All are interrupted before any is waited for, so that they stop side by side. */
static bool stop_unlisted(pid_t pid, hs_stopped_threads *threads, struct hs_error *err)
{
	const uint64_t deadline_us = hs_clock_us(CLOCK_MONOTONIC) + PATIENCE_US;
	const size_t earlier = threads->count;
	hs_thread_ids all = hs_tracee_threads(pid);
	bool is_fine = true;
	for (size_t i = 0; i < all.count && is_fine; i++) {
		bool is_seized;
		if (is_listed(threads, earlier, all.items[i]))
			continue;
		is_fine = interrupt(pid, all.items[i], &is_seized, err);
		hs_vector_push(threads, { .tid = all.items[i] });
	}
	hs_vector_free(&all);

	for (size_t i = earlier; i < threads->count; i++)
		is_fine &= await_stop(&threads->items[i], deadline_us, err);
	return is_fine;
}

bool hs_threads_stop(pid_t pid, hs_stopped_threads *threads, struct hs_error *err)
{
	/* Seizing a thread that calls exec waits for the others, which wait for us. Dying ends
	 * that. */
	alarm(WATCHDOG_SECONDS);
	for (size_t count = SIZE_MAX; count != threads->count;) {
		count = threads->count;
		if (!stop_unlisted(pid, threads, err))
			return false;
	}
	return true;
}

void hs_threads_resume(hs_stopped_threads *threads)
{
	hs_vector_for_each(thread, threads)
		hs_thread_resume(thread);
	hs_vector_free(threads);
	alarm(0);
}

#include "preload/snapshot/sleep.h"

#include <string.h>
#include <time.h>

#include "preload/base/critical_section.h"
#include "preload/base/libc.h"
#include "preload/base/proc.h"
#include "preload/snapshot/thread_state.h"
#include "preload/stack/bounds.h"

enum {
	/* What the handler's own frames take, in the debug build too. */
	HANDLER_STACK_BYTES = 640,
	AUXILIARY_SIGNAL_FRAME_BYTES = 51, /* AT_MINSIGSTKSZ */
	MAX_SHARED_FRAMES = 3,
	USUAL_SIGNAL_FRAME_BYTES = 5 * HS_KIB,
	/* Older headers lack these, which have one number on every processor. */
	IO_URING_ENTER = 426,
	EPOLL_PWAIT2 = 441,
};

__asm__(".pushsection .text\n" HS_RESTART_CODE ".popsection\n");

struct hs_sleep hs_sleep_of(pid_t tid)
{
	char path[64], text[256];
	hs_libc.snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
	hs_proc_read(path, text, sizeof(text));

	/* "running", or a number, six arguments, sp and pc; outside a call, -1 and the last two. */
	const char *at = text;
	struct hs_sleep sleep = { .number = *at == '-' ? -1 : (long)hs_proc_number(&at, 10) };
	for (int count = 0; (at = strstr(at, " 0x")); count++) {
		at += strlen(" 0x");
		sleep.sp = sleep.pc;
		sleep.pc = hs_proc_number(&at, 16);
		sleep.first_argument = count ? sleep.first_argument : sleep.pc;
	}
	return sleep;
}

bool hs_sleep_has_room_for_signal(const struct hs_sleep *sleep)
{
	uint64_t frame_bytes = hs_auxiliary_value(AUXILIARY_SIGNAL_FRAME_BYTES);
	frame_bytes = frame_bytes ? hs_signal_frame_bytes(frame_bytes) : USUAL_SIGNAL_FRAME_BYTES;
	uint64_t needed_bytes = HS_RED_ZONE_BYTES + frame_bytes + HANDLER_STACK_BYTES;
	if (!hs_sys_is_readable(sleep->sp))
		return true;
	if (sleep->sp - needed_bytes < hs_bounds_given_bottom(sleep->sp))
		return false;

	for (uint64_t at = hs_align_down(sleep->sp - needed_bytes, sizeof(uint64_t));
	     at < sleep->sp; at += HS_MIN_PAGE_BYTES) {
		if (!hs_sys_is_readable(at))
			return false;
	}
	return true;
}

enum restart {
	NO_RESTART,
	/* The kernel remembers when the call should end, until a handler returns. */
	BY_RESTART_SYSCALL,
	/* The same call again. A relative timeout that it has not counted down begins anew. */
	BY_REPEATING,
};

static enum restart restart_of(long number, const ucontext_t *context)
{
	switch (number) {
	case SYS_clock_nanosleep:
		return hs_context_second_argument(context) & TIMER_ABSTIME ? BY_REPEATING
		                                                           : BY_RESTART_SYSCALL;
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_nanosleep:
	case SYS_futex:
	case SYS_restart_syscall:
		return BY_RESTART_SYSCALL;
#ifdef SYS_pause
	case SYS_pause:
	case SYS_select:
	case SYS_epoll_wait:
#endif
	case SYS_pselect6:
	case SYS_ppoll:
	case SYS_epoll_pwait:
	case EPOLL_PWAIT2:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_msgsnd:
	case SYS_msgrcv:
	case SYS_io_getevents:
	case SYS_io_pgetevents:
	case IO_URING_ENTER:
	/* These are interrupted on a socket that has a timeout. */
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
		return BY_REPEATING;
	default:
		return NO_RESTART;
	}
}

/* One that has come while the thread was stopped. Untraced, it would have ended the call. */
static bool is_handled_signal_pending(const ucontext_t *context, uint64_t own_signals)
{
	uint64_t mask;
	memcpy(&mask, &context->uc_sigmask, sizeof(mask));
	for (uint64_t pending = hs_sys_pending_signals() & ~mask & ~own_signals; pending;
	     pending &= pending - 1) {
		struct hs_signal_action action;
		if (hs_sys_sigaction(__builtin_ctzll(pending) + 1, NULL, &action) &&
		    (uintptr_t)action.handler > (uintptr_t)SIG_IGN)
			return true;
	}
	return false;
}

struct search {
	const ucontext_t *context;
	long number;
};

/* Since glibc 2.41 all wrappers share one system call instruction, and pass it the number. */
static void find_passed_number(void *argument)
{
	struct search *search = argument;
	uint64_t registers[HS_REGISTER_COUNT];
	hs_context_registers(search->context, registers);
	for (int depth = 0;
	     search->number < 0 && depth < MAX_SHARED_FRAMES && hs_registers_step_out(registers);
	     depth++)
		search->number =
			hs_number_passed_at(registers[HS_REGISTER_PC], registers[HS_REGISTER_SP]);
}

static void search_callers(void *search)
{
	hs_call_on_shared_stack(find_passed_number, search);
}

/* The signal's context has the call's result in place of its number. -1 if that is not found. */
static long number_of_call(const ucontext_t *context, const struct hs_sleep *seen)
{
	if (hs_context_is_at(context, seen->sp, seen->pc))
		return seen->number;
	struct search search = { context, hs_context_guess_call(context) };
	if (search.number < 0)
		hs_run_critical(NULL, search_callers, &search);
	return search.number;
}

void hs_sleep_settle(ucontext_t *context)
{
	hs_context_finish_restart(context);
}

void hs_sleep_resume(ucontext_t *context, const struct hs_sleep *seen, uint64_t own_signals)
{
	if (!hs_context_is_at_restart(context)) {
		if (!hs_context_was_interrupted(context))
			return;
		long number = number_of_call(context, seen);
		enum restart restart = restart_of(number, context);

		if (restart == BY_RESTART_SYSCALL && hs_context_can_restart(context))
			number = SYS_restart_syscall;
		else if (restart == NO_RESTART || number == SYS_restart_syscall ||
		         is_handled_signal_pending(context, own_signals))
			return;
		hs_context_repeat_call(context, number, seen->first_argument);
	}
	if (hs_context_is_at_restart(context) && hs_context_can_restart(context))
		hs_restart_without_return(context);
}

#include "preload/snapshot/own_signal.h"

#include <time.h>

#include "preload/base/seccomp.h"
#include "preload/base/wiped_on_fork.h"
#include "preload/snapshot/arch.h"

enum {
	HAS_RESTORER = 0x04000000
};

static struct hs_own_signal_handlers handlers;

/* Its address is the value of our signals. */
static struct hs_signal_action earlier;

HS_HIDDEN void hs_signal_return(void);

/* An unwinder looks up the byte before a return address, which must be in no other function. */
__asm__(".pushsection .text\n"
        "nop\n"
        ".globl hs_signal_return\n"
        ".hidden hs_signal_return\n"
        "hs_signal_return:\n" HS_SIGNAL_RETURN_CODE ".popsection\n");

static bool is_ours(const siginfo_t *info, int code)
{
	return info->si_code == code && info->si_value.sival_ptr == &earlier;
}

static void handle(int number, siginfo_t *info, void *context)
{
	if (is_ours(info, SI_QUEUE))
		handlers.on_stop(context);
	else if (is_ours(info, SI_TIMER))
		handlers.on_reminder(context);
	else if (earlier.flags & SA_SIGINFO && earlier.handler)
		earlier.handler(number, info, context);
}

void hs_own_signal_set_handlers(struct hs_own_signal_handlers given)
{
	handlers = given;
}

bool hs_own_signal_install(void)
{
	struct hs_signal_action present;
	/* glibc keeps those below SIGRTMIN from the program. */
	if (SIGRTMIN <= HS_OWN_SIGNAL || !hs_sys_sigaction(HS_OWN_SIGNAL, NULL, &present))
		return false;
	if (present.handler == handle)
		return true;

	earlier = present;
	const struct hs_signal_action ours = {
		.handler = handle,
		.flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER,
		.restorer = present.flags & HAS_RESTORER ? present.restorer : hs_signal_return,
		.mask = UINT64_MAX,
	};
	return hs_seccomp_allows(HS_CALL(SYS_rt_sigreturn)) &&
	       hs_sys_sigaction(HS_OWN_SIGNAL, &ours, NULL);
}

bool hs_own_signal_send(pid_t tid)
{
	siginfo_t info = { .si_signo = HS_OWN_SIGNAL, .si_code = SI_QUEUE };
	info.si_value.sival_ptr = &earlier;
	return hs_syscall(SYS_rt_tgsigqueueinfo, hs_sys_getpid(), tid, HS_OWN_SIGNAL, &info) == 0;
}

static void replace_reminder(int timer_plus_one)
{
	int old = atomic_exchange(&hs_wiped_on_fork.reminder_plus_one, timer_plus_one);
	if (old)
		hs_syscall(SYS_timer_delete, old - 1);
}

bool hs_own_signal_remind(long delay_ns)
{
	struct sigevent event = { .sigev_value.sival_ptr = &earlier,
		                  .sigev_signo = HS_OWN_SIGNAL,
		                  .sigev_notify = SIGEV_THREAD_ID,
		                  ._sigev_un._tid = hs_sys_gettid() };
	int timer;
	if (!hs_own_signal_install() ||
	    hs_syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0)
		return false;
	hs_syscall(SYS_timer_settime, timer, 0,
	           &(struct itimerspec){ .it_value.tv_nsec = delay_ns }, NULL);
	replace_reminder(timer + 1);
	return true;
}

void hs_own_signal_cancel_reminder(void)
{
	replace_reminder(0);
}

void hs_own_signal_discard(void)
{
	const uint64_t set = hs_signal_bit(HS_OWN_SIGNAL);
	siginfo_t info;
	while (hs_sys_pending_signals() & set &&
	       hs_syscall(SYS_rt_sigtimedwait, &set, &info, &(struct timespec){ 0 }, sizeof(set)) >
	               0) {
		if (!is_ours(&info, SI_QUEUE) && !is_ours(&info, SI_TIMER)) {
			hs_syscall(SYS_rt_tgsigqueueinfo, hs_sys_getpid(), hs_sys_gettid(),
			           HS_OWN_SIGNAL, &info);
			return;
		}
	}
}

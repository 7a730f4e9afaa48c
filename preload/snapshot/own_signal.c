#include "preload/snapshot/own_signal.h"

#include <time.h>

#include "preload/base/fresh.h"
#include "preload/snapshot/arch.h"

enum {
	SETXID_SIGNAL = 33,
	HAS_RESTORER = 0x04000000,
};

/* The kernel's struct sigaction. libc's sigaction() refuses this signal. */
struct action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

/* Its address is the value of our signals. */
static struct action earlier;

HS_HIDDEN void hs_signal_return(void);

/* An unwinder looks up the byte before a return address, which must be in no other function. */
__asm__(".pushsection .text\n"
        "nop\n"
        ".globl hs_signal_return\n"
        ".hidden hs_signal_return\n"
        "hs_signal_return:\n" HS_SIGNAL_RETURN_CODE ".popsection\n");

static void handle(int number, siginfo_t *info, void *context)
{
	HS_KEEP_ERRNO;
	if (info->si_code == SI_QUEUE && info->si_value.sival_ptr == &earlier)
		hs_snapshot_on_stop_signal(context);
	else if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &earlier)
		hs_snapshot_on_reminder(context);
	else if (earlier.flags & SA_SIGINFO && earlier.handler)
		earlier.handler(number, info, context);
}

void hs_own_signal_install(void)
{
	struct action present;
	if (syscall(SYS_rt_sigaction, SETXID_SIGNAL, NULL, &present, sizeof(uint64_t)) < 0 ||
	    present.handler == handle)
		return;

	earlier = present;
	const struct action ours = {
		.handler = handle,
		.flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER,
		.restorer = present.flags & HAS_RESTORER ? present.restorer : hs_signal_return,
		.mask = UINT64_MAX,
	};
	syscall(SYS_rt_sigaction, SETXID_SIGNAL, &ours, NULL, sizeof(uint64_t));
}

bool hs_own_signal_send(pid_t tid)
{
	siginfo_t info = { .si_signo = SETXID_SIGNAL, .si_code = SI_QUEUE };
	info.si_value.sival_ptr = &earlier;
	return syscall(SYS_rt_tgsigqueueinfo, hs_sys_getpid(), tid, SETXID_SIGNAL, &info) == 0;
}

static void replace_reminder(int timer_plus_one)
{
	int old = atomic_exchange(&hs_fresh.reminder_plus_one, timer_plus_one);
	if (old)
		syscall(SYS_timer_delete, old - 1);
}

void hs_own_signal_remind(long delay_ns)
{
	struct sigevent event = { .sigev_value.sival_ptr = &earlier,
		                  .sigev_signo = SETXID_SIGNAL,
		                  .sigev_notify = SIGEV_THREAD_ID,
		                  ._sigev_un._tid = hs_sys_gettid() };
	int timer;
	hs_own_signal_install();
	if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0)
		return;
	syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){ .it_value.tv_nsec = delay_ns },
	        NULL);
	replace_reminder(timer + 1);
}

void hs_own_signal_cancel_reminder(void)
{
	replace_reminder(0);
}

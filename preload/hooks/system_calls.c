/*
 * preload/hooks/system_calls.c: syscall() and prctl(), through which seccomp filters go in.
 *
 * Both take a varying number of arguments, which our processors pass as they pass fixed ones.
 */
#include <linux/seccomp.h>

#include "preload/hooks/descriptors.h"
#include "preload/hooks/ending.h"
#include "preload/hooks/hook.h"
#include "preload/process/ending.h"
#include "preload/process/proc_files.h"
#include "preload/process/sandbox.h"
#include "preload/record/clock.h"

/* Older headers lack these. */
enum {
	SET_SYSCALL_USER_DISPATCH = 59,
	LANDLOCK_RESTRICT_SELF = 446,
};

#define SIX_ARGUMENTS long a, long b, long c, long d, long e, long f

HS_EXPORT long hook_syscall(long number, SIX_ARGUMENTS) __asm__("syscall");
HS_EXPORT int hook_prctl(int option, long a, long b, long c, long d) __asm__("prctl");

/* Libraries probe for seccomp with calls that are meant to fail. */
static bool is_plausible(const struct sock_fprog *filter)
{
	return hs_sys_is_readable((uintptr_t)filter) &&
	       hs_sys_is_readable((uintptr_t)&filter->filter) && filter->len > 0 &&
	       filter->len <= BPF_MAXINSNS && hs_sys_is_readable((uintptr_t)filter->filter) &&
	       hs_sys_is_readable((uintptr_t)&filter->filter[filter->len - 1]) &&
	       BPF_CLASS(filter->filter[filter->len - 1].code) == BPF_RET;
}

#define CONFINE(filter, real_call)                             \
	({                                                     \
		size_t prepared_ = hs_sandbox_prepare(filter); \
		long result_ = real_call;                      \
		if (result_ < 0)                               \
			hs_sandbox_cancel(prepared_);          \
		result_;                                       \
	})

/* `is_raw` says that the program called syscall(). */
static long pass_on_prctl(bool is_raw, int option, long a, long b, long c, long d)
{
	return is_raw ? hs_next.syscall(SYS_prctl, option, a, b, c, d)
	              : hs_next.prctl(option, a, b, c, d);
}

__attribute__((noinline)) static long do_prctl(bool is_raw, int option, long a, long b, long c,
                                               long d)
{
	const struct sock_fprog *filter = (const struct sock_fprog *)b;
	bool installs_filter = option == PR_SET_SECCOMP && a == SECCOMP_MODE_FILTER;

	if ((installs_filter && is_plausible(filter)) ||
	    (option == PR_SET_SECCOMP && a == SECCOMP_MODE_STRICT) ||
	    (option == SET_SYSCALL_USER_DISPATCH && a))
		return CONFINE(installs_filter ? filter : NULL,
		               pass_on_prctl(is_raw, option, a, b, c, d));
	if (option == PR_SET_DUMPABLE)
		hs_proc_files_keep_from_hook();
	if (option == PR_SET_TSC && a == PR_TSC_SIGSEGV)
		hs_clock_keep_to_ticks();
	return pass_on_prctl(is_raw, option, a, b, c, d);
}

int hook_prctl(int option, long a, long b, long c, long d)
{
	hs_process_ready();
	return (int)do_prctl(false, option, a, b, c, d);
}

/* Probes with no filter: the kernel checks the flags first, so its error tells about them. */
static bool are_known_flags(unsigned flags)
{
	long result = hs_syscall_raw(HS_CALL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, NULL));
	return result != -EINVAL && result != -ENOSYS;
}

__attribute__((noinline)) static long do_seccomp(unsigned operation, unsigned flags,
                                                 const struct sock_fprog *filter)
{
	if ((operation == SECCOMP_SET_MODE_FILTER && is_plausible(filter) &&
	     are_known_flags(flags)) ||
	    (operation == SECCOMP_SET_MODE_STRICT && !flags && !filter))
		return CONFINE(filter, hs_next.syscall(SYS_seccomp, operation, flags, filter));
	return hs_next.syscall(SYS_seccomp, operation, flags, filter);
}

long hook_syscall(long number, SIX_ARGUMENTS)
{
	hs_process_ready();
	switch (number) {
	case SYS_prctl:
		return do_prctl(true, (int)a, b, c, d, e);
	case SYS_seccomp:
		return do_seccomp((unsigned)a, (unsigned)b, (const struct sock_fprog *)c);
	case SYS_chroot:
	case SYS_pivot_root:
	case LANDLOCK_RESTRICT_SELF:
		hs_proc_files_keep_from_hook();
		break;
	case SYS_execve:
		return hs_exec_at(AT_FDCWD, (const char *)a, (char **)b, (char **)c, 0, false);
	case SYS_execveat:
		return hs_exec_at((int)a, (const char *)b, (char **)c, (char **)d, (int)e, true);
	case SYS_exit_group:
		hs_ending_announce(HS_END_IMMEDIATE_EXIT, (int)a, NULL);
		break;
	case SYS_close:
		if (hs_descriptor_is_ours((int)a))
			return hs_pretend_to_close((int)a);
		return hs_note_close((int)hs_next.syscall(SYS_close, a));
	case HS_SYS_CLOSE_RANGE:
		return hs_close_range((unsigned)a, (unsigned)b, (int)c);
	case SYS_fcntl:
		a = hs_prepare_fcntl((int)a, (int)b, c);
		break;
	case SYS_dup:
		a = hs_descriptor_as_seen((int)a);
		break;
#ifdef SYS_dup2
	case SYS_dup2:
#endif
	case SYS_dup3:
		a = hs_prepare_dup((int)a, (int)b);
		break;
	default:
		break;
	}
	return hs_next.syscall(number, a, b, c, d, e, f);
}

#include "preload/base/sys.h"

#include <time.h>

#include "preload/base/arch.h"
#include "preload/base/seccomp.h"
#include "preload/base/wiped_on_fork.h"

enum {
	MAX_ERRNO = 4095
};

HS_THREAD_LOCAL bool hs_in_critical_section;
HS_THREAD_LOCAL size_t hs_filters_at_entry;

/* This displaces libc's within the library, so `errno` here is never the program's. */
int *__errno_location(void)
{
	static HS_THREAD_LOCAL int own_errno;
	return &own_errno;
}

#ifdef HS_DEBUG
/* A test may preload this to make a call fail. It returns an errno, or 0. */
__attribute__((weak, visibility("default"))) int heapscribe_fault(long number, const void *place);
#endif

HS_INLINE long make_call(const struct hs_system_call *call)
{
#ifdef HS_DEBUG
	int fault =
		heapscribe_fault ? heapscribe_fault(call->number, __builtin_return_address(0)) : 0;
	if (fault)
		return -fault;
#endif
	bool is_critical = hs_in_critical_section;
	if (!is_critical)
		hs_wiped_on_fork.calling_threads++;
	size_t filters = is_critical ? hs_filters_at_entry : hs_seccomp_count;
	long result = !filters || hs_seccomp_first_allow(filters, call) ? hs_enter_kernel(call)
	                                                                : -HS_EFORBIDDEN;
	if (!is_critical)
		hs_wiped_on_fork.calling_threads--;
	return result;
}

long hs_syscall_raw(const struct hs_system_call *call)
{
	return make_call(call);
}

long hs_syscall_setting_errno(const struct hs_system_call *call)
{
	long result = make_call(call);
	if (result >= 0 || result < -MAX_ERRNO)
		return result;
	errno = (int)-result;
	return -1;
}

/* Not nanosleep, which would make the kernel forget how to restart a sleep of the program's. */
void hs_sys_pause(long nanoseconds)
{
	struct timespec time = { .tv_nsec = nanoseconds };
	hs_syscall(SYS_ppoll, NULL, 0, &time);
}

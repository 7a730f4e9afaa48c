#include "preload/process/sandbox.h"

#include <string.h>

#include "preload/base/descriptor.h"
#include "preload/base/lock.h"
#include "preload/base/seccomp.h"
#include "preload/process/environment.h"
#include "preload/process/proc_files.h"
#include "preload/process/process.h"
#include "preload/record/lane.h"
#include "preload/record/trace.h"

#define PREFIX HS_FILTERS_VARIABLE "="

/* The kernel takes no string of more than 128 KiB. */
static char variable[96 * HS_KIB];

void hs_sandbox_inherit(void)
{
	static atomic_bool has_inherited;
	const char *text = hs_environment_first_value(HS_FILTERS_VARIABLE);
	if (text && !atomic_exchange(&has_inherited, true))
		hs_seccomp_add_from_text(text);
}

void hs_sandbox_hand_down(void)
{
	if (!hs_seccomp_count)
		return;
	memcpy(variable, PREFIX, strlen(PREFIX));
	hs_seccomp_to_text(variable + strlen(PREFIX), sizeof(variable) - strlen(PREFIX));
	hs_environment_put(variable);
}

#define ALLOWS(...) hs_seccomp_allows(HS_CALL(__VA_ARGS__))

bool hs_sandbox_allows_recording(void)
{
	const void *place = variable;
	int fd = HS_MAX(hs_kept_fds[HS_KEPT_TRACE], STDERR_FILENO + 1);
	bool can_write =
		hs_trace_is_open() && !hs_trace_is_mapped()
			? ALLOWS(SYS_writev, fd, place, 2) || ALLOWS(SYS_write, fd, place, 2)
			: ALLOWS(SYS_pwritev, fd, place, 2, HS_MIB) ||
				  ALLOWS(SYS_pwrite64, fd, place, 2, HS_MIB);
	bool can_check = ALLOWS(SYS_fstat, fd, place) ||
	                 ALLOWS(SYS_newfstatat, fd, place, place, AT_EMPTY_PATH);

	return can_write && can_check && ALLOWS(SYS_getpid) && ALLOWS(SYS_gettid) &&
	       ALLOWS(SYS_rt_sigprocmask, SIG_SETMASK, place, place, sizeof(uint64_t)) &&
	       ALLOWS(SYS_mmap, NULL, HS_MIB, PROT_READ | PROT_WRITE,
	              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void hs_sandbox_give_up(void)
{
	hs_seccomp_add(NULL, 0);
	hs_sandbox_hand_down();
}

struct preparation {
	const struct sock_fprog *filter;
	size_t number;
};

static void add_filter(void *argument)
{
	struct preparation *preparation = argument;
	const struct sock_fprog *filter = preparation->filter;
	bool was_open = hs_trace_is_open();
	hs_proc_files_keep();

	/* Under the lock, so that no other thread runs into the filter first. */
	hs_lock(HS_LOCK_TRACE);
	preparation->number =
		hs_seccomp_add(filter ? filter->filter : NULL, filter ? filter->len : 0);
	if (was_open && !hs_sandbox_allows_recording()) {
		if (!hs_trace_is_mapped())
			hs_lanes_flush_locked();
		hs_trace_stop_locked("the program's seccomp filter forbids system calls that "
		                     "recording needs",
		                     0);
		hs_seccomp_add(NULL, 0);
	}
	hs_unlock(HS_LOCK_TRACE);
	hs_sandbox_hand_down();
}

static void prepare(void *preparation)
{
	hs_call_on_shared_stack(add_filter, preparation);
	hs_await_critical_sections();
}

size_t hs_sandbox_prepare(const struct sock_fprog *filter)
{
	struct preparation preparation = { .filter = filter };
	hs_run_critical(NULL, prepare, &preparation);
	return preparation.number;
}

static void withdraw_filter(void *number)
{
	hs_seccomp_withdraw(*(const size_t *)number);
	hs_sandbox_hand_down();
}

static void cancel(void *number)
{
	hs_call_on_shared_stack(withdraw_filter, number);
}

void hs_sandbox_cancel(size_t prepared)
{
	hs_run_critical(NULL, cancel, &prepared);
}

size_t hs_sandbox_environment_size(char *const *variables)
{
	size_t count = 0;
	bool preloads = false;
	for (; *variable && variables && variables[count]; count++)
		preloads |= hs_variable_value(variables[count], "LD_PRELOAD") != NULL;
	return preloads ? count + 2 : 0;
}

char *const *hs_sandbox_environment(char *const *variables, char **room)
{
	char **next = room;
	for (; *variables; variables++) {
		if (!hs_variable_value(*variables, HS_FILTERS_VARIABLE))
			*next++ = *variables;
	}
	next[0] = variable;
	next[1] = NULL;
	return room;
}

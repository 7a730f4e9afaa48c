/*
 * preload/hooks/descriptors.c: keeps the tracer's descriptors and the program's out of each other's
 * way. To the program ours look closed, and they move when it wants their numbers.
 *
 * The trace can be opened again by its path, but not by a daemon that has since dropped its
 * privileges, and a pipe cannot at all.
 */
#include "preload/hooks/descriptors.h"

#include <limits.h>

#include "preload/base/descriptor.h"
#include "preload/base/lock.h"
#include "preload/hooks/hook.h"

/* Older headers lack it. */
enum {
	ONLY_AT_EXEC = 4 /* CLOSE_RANGE_CLOEXEC */
};

struct question {
	int fd;
	bool is_ours;
};

static void answer(void *argument)
{
	struct question *question = argument;
	hs_lock(HS_LOCK_TRACE);
	for (enum hs_kept which = 0; which < HS_KEPT_COUNT; which++)
		question->is_ours |= hs_kept_get(which) == question->fd;
	hs_unlock(HS_LOCK_TRACE);
}

static bool leads_to_our_file(int fd)
{
	struct question question = { .fd = fd };
	if (hs_process_ready() && hs_kept_has_number(fd))
		hs_run_critical(NULL, answer, &question);
	return question.is_ours;
}

/* A vfork child's descriptors are its own to close. */
bool hs_descriptor_is_ours(int fd)
{
	return leads_to_our_file(fd) && !hs_process_is_vfork_child();
}

int hs_descriptor_as_seen(int fd)
{
	return leads_to_our_file(fd) ? -1 : fd;
}

/*
 * A program asks to close one of ours for one of two reasons. It tries every number, and has just
 * been told of another that it is not open. Or it has listed /proc/self/fd, and may abort unless
 * each close succeeds. So ours gets the answer that the last close got.
 */
static _Atomic bool has_last_close_failed;

int hs_pretend_to_close(int fd)
{
	if (!has_last_close_failed || (rlim_t)fd >= hs_sys_get_limit(RLIMIT_NOFILE).rlim_cur)
		return 0;
	hs_set_programs_errno(EBADF);
	return -1;
}

int hs_note_close(int result)
{
	if (has_last_close_failed != (result < 0))
		has_last_close_failed = result < 0;
	return result;
}

HS_EXPORT int close(int fd)
{
	return hs_descriptor_is_ours(fd) ? hs_pretend_to_close(fd)
	                                 : hs_note_close(hs_next.close(fd));
}

static void vacate(void *fd)
{
	hs_lock(HS_LOCK_TRACE);
	hs_kept_vacate(*(const int *)fd);
	hs_unlock(HS_LOCK_TRACE);
}

static void vacate_if_ours(int fd)
{
	if (hs_descriptor_is_ours(fd))
		hs_run_critical(NULL, vacate, &fd);
}

/* In this order, or ours might move to the number that the program is about to copy. */
int hs_prepare_dup(int from, int to)
{
	vacate_if_ours(to);
	return hs_descriptor_as_seen(from);
}

int hs_prepare_fcntl(int fd, int command, long argument)
{
	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		vacate_if_ours((int)argument);
	return hs_descriptor_as_seen(fd);
}

HS_EXPORT int dup(int fd)
{
	fd = hs_descriptor_as_seen(fd);
	return hs_next.dup(fd);
}

HS_EXPORT int dup2(int from, int to)
{
	from = hs_prepare_dup(from, to);
	return hs_next.dup2(from, to);
}

HS_EXPORT int dup3(int from, int to, int flags)
{
	from = hs_prepare_dup(from, to);
	return hs_next.dup3(from, to, flags);
}

/* Its third argument, if it has one, is passed as a fixed one would be. */
HS_EXPORT int hook_fcntl(int fd, int command, long argument) __asm__("fcntl");
int hook_fcntl(int fd, int command, long argument)
{
	fd = hs_prepare_fcntl(fd, command, argument);
	return hs_next.fcntl(fd, command, argument);
}

HS_EXPORT __typeof__(hook_fcntl) hook_fcntl64 __asm__("fcntl64") __attribute__((alias("fcntl")));

/* The lowest of our descriptors in the range, or 0. */
static unsigned first_of_ours(unsigned first, unsigned last)
{
	unsigned lowest = 0;
	for (enum hs_kept which = 0; which < HS_KEPT_COUNT; which++) {
		unsigned fd = (unsigned)hs_kept_fds[which];
		if (fd >= first && fd <= last && (!lowest || fd < lowest) &&
		    hs_descriptor_is_ours((int)fd))
			lowest = fd;
	}
	return lowest;
}

int hs_close_range(unsigned first, unsigned last, int flags)
{
	hs_process_ready();
	for (unsigned ours; !(flags & ONLY_AT_EXEC) && (ours = first_of_ours(first, last));) {
		if (ours > first && hs_next.syscall(HS_SYS_CLOSE_RANGE, first, ours - 1, flags) < 0)
			return -1;
		if (ours == last)
			return 0;
		first = ours + 1;
	}
	return (int)hs_next.syscall(HS_SYS_CLOSE_RANGE, first, last, flags);
}

HS_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	return hs_close_range(first, last, flags);
}

static void close_between(unsigned first, unsigned end)
{
	if (first >= end || hs_syscall(HS_SYS_CLOSE_RANGE, first, end - 1, 0) == 0)
		return;
	for (unsigned fd = first; fd < end; fd++)
		hs_sys_close((int)fd);
}

HS_EXPORT void closefrom(int first)
{
	unsigned next = (unsigned)HS_MAX(first, 0);

	hs_process_ready();
	for (unsigned ours; (ours = first_of_ours(next, INT_MAX)); next = ours + 1)
		close_between(next, ours);
	if (hs_next.closefrom)
		hs_next.closefrom((int)next);
	else
		close_between(next, (unsigned)hs_sys_get_limit(RLIMIT_NOFILE).rlim_cur);
}

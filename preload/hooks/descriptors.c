/*
 * preload/hooks/descriptors.c: keeps the tracer's descriptors and the program's out of each other's
 * way.
 *
 * The trace can be opened again by its path, but not by a daemon that has since dropped its
 * privileges, and a pipe cannot at all.
 */
#include <limits.h>

#include "preload/base/descriptor.h"
#include "preload/hooks/hook.h"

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

/* A vfork child's descriptors are its own to close. */
static bool is_ours(int fd)
{
	struct question question = { .fd = fd };
	if (hs_process_ready() && hs_kept_has_number(fd) && !hs_process_is_vfork_child())
		hs_aside(NULL, answer, &question);
	return question.is_ours;
}

HS_EXPORT int close(int fd)
{
	if (!is_ours(fd))
		return hs_next.close ? hs_next.close(fd) : (int)syscall(SYS_close, fd);

	/* Only a program that has listed /proc/self/fd asks for one above its limit. */
	if ((rlim_t)fd >= hs_sys_get_limit(RLIMIT_NOFILE).rlim_cur)
		return 0;
	errno = EBADF;
	return -1;
}

static void vacate(void *fd)
{
	hs_lock(HS_LOCK_TRACE);
	hs_kept_vacate(*(const int *)fd);
	hs_unlock(HS_LOCK_TRACE);
}

/* Leaves both numbers as the program believes them to be. */
static void vacate_if_ours(int from, int to)
{
	if (is_ours(from))
		hs_aside(NULL, vacate, &from);
	if (is_ours(to))
		hs_aside(NULL, vacate, &to);
}

HS_EXPORT int dup2(int from, int to)
{
	vacate_if_ours(from, to);
	return hs_next.dup2(from, to);
}

HS_EXPORT int dup3(int from, int to, int flags)
{
	vacate_if_ours(from, to);
	return hs_next.dup3(from, to, flags);
}

/* The lowest of our descriptors in the range, or 0. */
static unsigned first_of_ours(unsigned first, unsigned last)
{
	unsigned lowest = 0;
	for (enum hs_kept which = 0; which < HS_KEPT_COUNT; which++) {
		unsigned fd = (unsigned)hs_kept_fds[which];
		if (fd >= first && fd <= last && (!lowest || fd < lowest) && is_ours((int)fd))
			lowest = fd;
	}
	return lowest;
}

HS_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	hs_process_ready();
	for (unsigned ours;
	     !(flags & CLOSE_RANGE_CLOEXEC) && (ours = first_of_ours(first, last));) {
		if (ours > first && syscall(SYS_close_range, first, ours - 1, flags) < 0)
			return -1;
		if (ours == last)
			return 0;
		first = ours + 1;
	}
	return (int)syscall(SYS_close_range, first, last, flags);
}

HS_EXPORT void closefrom(int first)
{
	HS_KEEP_ERRNO;
	unsigned next = (unsigned)HS_MAX(first, 0);

	hs_process_ready();
	for (unsigned ours; (ours = first_of_ours(next, INT_MAX)); next = ours + 1) {
		if (ours > next && syscall(SYS_close_range, next, ours - 1, 0) == 0)
			continue;
		for (; next < ours; next++)
			hs_sys_close((int)next);
	}
	hs_next.closefrom((int)next);
}

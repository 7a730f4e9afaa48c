/*
 * preload/hooks/libunwind.c: two calls that libunwind 1.6 makes as it starts, to prepare checks of
 * addresses that we never ask for. They fail for it, and are passed on for the program.
 */
#include "preload/hooks/hook.h"

/* The pipe would take the numbers that the program expects next. */
HS_EXPORT int pipe2(int fds[2], int flags)
{
	if (hs_process_ready())
		return hs_next.pipe2(fds, flags);
	errno = EMFILE;
	return -1;
}

/* systemd's usual filter for services kills a process that makes this call. */
HS_EXPORT int mincore(void *start, size_t size, unsigned char *residency)
{
	if (hs_process_ready())
		return hs_next.mincore(start, size, residency);
	errno = ENOSYS;
	return -1;
}

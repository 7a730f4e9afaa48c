/* Preloaded beside the debug build of the library, which asks before each of its system calls. */
#include <errno.h>
#include <sys/syscall.h>

#include "fault.h"

static int error_for(long number)
{
	switch (number) {
	case SYS_mmap:
		return ENOMEM;
	case SYS_openat:
	case SYS_fcntl:
		return EMFILE;
	case SYS_pwritev:
		return ENOSPC;
	case SYS_writev:
		return EPIPE;
	default:
		return EPERM; /* As from a seccomp filter. */
	}
}

int heapscribe_fault(long number, const void *place)
{
	return is_chosen((uintptr_t)place) ? error_for(number) : 0;
}

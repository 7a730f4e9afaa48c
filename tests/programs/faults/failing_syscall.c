/* Preloaded beside the library, which makes all its system calls through syscall(). */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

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

long syscall(long number, ...) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	static long (*real)(long, ...);
	if (!real)
		real = dlsym(RTLD_NEXT, "syscall");

	long a[6];
	va_list arguments;
	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(arguments, long);
	va_end(arguments);

	if (is_chosen((uintptr_t)__builtin_return_address(0))) {
		errno = error_for(number);
		return -1;
	}
	return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

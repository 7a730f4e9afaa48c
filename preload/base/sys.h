/*
 * preload/base/sys.h: bare system calls. libc's wrappers may be cancellation points, may be
 * interposed by the program, or may be our own hooks. These set errno as libc's do.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base.h"

#define HS_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
/* On a variable's declaration: reach it directly, not through the GOT. */
#define HS_HIDDEN __attribute__((visibility("hidden")))

static inline void hs_restore_errno(const int *saved)
{
	errno = *saved;
}

/* Puts errno back at the end of the scope: the program may be about to read it. */
#define HS_KEEP_ERRNO \
	__attribute__((cleanup(hs_restore_errno), unused)) const int kept_errno = errno

struct hs_range {
	uint64_t start;
	uint64_t size;
};

HS_INLINE bool hs_range_holds(struct hs_range range, uint64_t address)
{
	return address - range.start < range.size;
}

static inline int hs_sys_open(const char *path, int flags, mode_t mode)
{
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, mode);
}

static inline void hs_sys_close(int fd)
{
	syscall(SYS_close, fd);
}

static inline bool hs_sys_fstat(int fd, struct stat *status)
{
	return syscall(SYS_fstat, fd, status) == 0;
}

static inline bool hs_sys_stat(const char *path, struct stat *status, int flags)
{
	return syscall(SYS_newfstatat, AT_FDCWD, path, status, flags) == 0;
}

static inline void *hs_sys_mmap(void *address, size_t size, int protection, int flags, int fd,
                                off_t offset)
{
	return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

static inline void hs_sys_munmap(void *address, size_t size)
{
	syscall(SYS_munmap, address, size);
}

static inline struct rlimit hs_sys_get_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	syscall(SYS_prlimit64, 0, resource, NULL, &limit);
	return limit;
}

static inline bool hs_sys_set_limit(int resource, struct rlimit limit)
{
	return syscall(SYS_prlimit64, 0, resource, &limit, NULL) == 0;
}

static inline pid_t hs_sys_getpid(void)
{
	return (pid_t)syscall(SYS_getpid);
}

static inline pid_t hs_sys_gettid(void)
{
	return (pid_t)syscall(SYS_gettid);
}

/* A set has bit n - 1 for signal n. Returns the earlier mask. */
static inline uint64_t hs_sys_sigmask(int how, uint64_t set)
{
	uint64_t earlier = 0;
	syscall(SYS_rt_sigprocmask, how, &set, &earlier, sizeof(set));
	return earlier;
}

static inline uint64_t hs_signal_bit(int signal)
{
	return (uint64_t)1 << (signal - 1);
}

/* The kernel copies the set in before it looks at `how`, so EINVAL means that it could. */
static inline bool hs_sys_is_readable(uint64_t address)
{
	HS_KEEP_ERRNO;
	return address && syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) < 0 &&
	       errno == EINVAL;
}

/*
 * preload/base/sys.h: bare system calls. libc's wrappers may be cancellation points, may be
 * replaced by the program, or may be our own hooks.
 *
 * They set `errno` as libc's do, but in this library that is a variable of its own, so the
 * program's cannot change by accident. A call that the program's seccomp filter would not allow is
 * not made, and fails with HS_EFORBIDDEN.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "preload/base/types.h"

static inline void hs_restore_errno(const int *saved)
{
	errno = *saved;
}

/* Puts errno back at the end of the scope. */
#define HS_KEEP_ERRNO \
	__attribute__((cleanup(hs_restore_errno), unused)) const int kept_errno = errno

/* None of the tracer's system calls can fail with this for another reason. */
#define HS_EFORBIDDEN ECANCELED

#define HS_PADDED_CALL(number, a, b, c, d, e, f, ...) \
	(&(const struct hs_system_call){              \
		number, { (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f) } })
/* A number and up to six arguments. */
#define HS_CALL(...) HS_PADDED_CALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/*
 * True within hs_run_critical(). Calls into the hooks are then the tracer's own, and are not
 * recorded.
 */
extern HS_THREAD_LOCAL HS_HIDDEN bool hs_in_critical_section;

/*
 * How many seccomp filters there were when the critical section began. It obeys only those, as a
 * new one is not installed until it has ended.
 */
extern HS_THREAD_LOCAL HS_HIDDEN size_t hs_filters_at_entry;

/* Returns minus the error, as the kernel does. */
long hs_syscall_raw(const struct hs_system_call *call);

long hs_syscall_setting_errno(const struct hs_system_call *call);
#define hs_syscall(...) hs_syscall_setting_errno(HS_CALL(__VA_ARGS__))

/* Sleeps for less than a second. */
void hs_sys_pause(long nanoseconds);

static inline int hs_sys_open(const char *path, int flags, mode_t mode)
{
	return (int)hs_syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, mode);
}

static inline void hs_sys_close(int fd)
{
	hs_syscall(SYS_close, fd);
}

static inline bool hs_sys_fstat(int fd, struct stat *status)
{
	/* A filter allows whichever of the two the program's own glibc uses. */
	return hs_syscall(SYS_fstat, fd, status) == 0 ||
	       (errno == HS_EFORBIDDEN &&
	        hs_syscall(SYS_newfstatat, fd, "", status, AT_EMPTY_PATH) == 0);
}

static inline bool hs_sys_stat(const char *path, struct stat *status, int flags)
{
	return hs_syscall(SYS_newfstatat, AT_FDCWD, path, status, flags) == 0;
}

static inline void *hs_sys_mmap(void *address, size_t size, int protection, int flags, int fd,
                                off_t offset)
{
	return (void *)hs_syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

static inline void hs_sys_munmap(void *address, size_t size)
{
	hs_syscall(SYS_munmap, address, size);
}

static inline struct rlimit hs_sys_get_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	hs_syscall(SYS_prlimit64, 0, resource, NULL, &limit);
	return limit;
}

static inline bool hs_sys_set_limit(int resource, struct rlimit limit)
{
	return hs_syscall(SYS_prlimit64, 0, resource, &limit, NULL) == 0;
}

static inline pid_t hs_sys_getpid(void)
{
	return (pid_t)hs_syscall(SYS_getpid);
}

static inline pid_t hs_sys_gettid(void)
{
	return (pid_t)hs_syscall(SYS_gettid);
}

/* A set has bit n - 1 for signal n. Returns the earlier mask. */
static inline uint64_t hs_sys_sigmask(int how, uint64_t set)
{
	uint64_t earlier = 0;
	hs_syscall(SYS_rt_sigprocmask, how, &set, &earlier, sizeof(set));
	return earlier;
}

static inline uint64_t hs_signal_bit(int signal)
{
	return (uint64_t)1 << (signal - 1);
}

/* The kernel copies the set in before it looks at `how`, so EINVAL means that it could. */
static inline bool hs_sys_is_readable(uint64_t address)
{
	return address && hs_syscall_raw(HS_CALL(SYS_rt_sigprocmask, -1, address, NULL,
	                                         sizeof(uint64_t))) == -EINVAL;
}

/* Copies up to the first page that cannot be read. Returns how much that was, or -1. */
static inline long hs_sys_read_memory(void *copy, struct hs_address_range range)
{
	const struct iovec to = { copy, range.size }, from = { (void *)range.start, range.size };
	return hs_syscall(SYS_process_vm_readv, hs_sys_gettid(), &to, 1, &from, 1, 0);
}

static inline uint64_t hs_sys_pending_signals(void)
{
	uint64_t pending = 0;
	hs_syscall(SYS_rt_sigpending, &pending, sizeof(pending));
	return pending;
}

/* The kernel's struct sigaction, which is not libc's. */
struct hs_signal_action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

/* Gives the earlier action. Either may be NULL. */
static inline bool hs_sys_sigaction(int signal, const struct hs_signal_action *action,
                                    struct hs_signal_action *earlier)
{
	return hs_syscall(SYS_rt_sigaction, signal, action, earlier, sizeof(uint64_t)) == 0;
}

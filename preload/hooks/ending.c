/*
 * preload/hooks/ending.c: the ways in which a process image ends without running exit handlers,
 * and in which another begins.
 */
#include "preload/hooks/ending.h"

#include <alloca.h>
#include <stdarg.h>

#include "preload/hooks/hook.h"
#include "preload/process/ending.h"
#include "preload/process/sandbox.h"

HS_EXPORT void _exit(int status)
{
	hs_ending_announce(HS_END_IMMEDIATE_EXIT, status, NULL);
	hs_next._exit(status);
	__builtin_unreachable();
}

HS_EXPORT __typeof__(_Exit) _Exit __attribute__((alias("_exit")));

HS_EXPORT void quick_exit(int status)
{
	hs_ending_announce(HS_END_IMMEDIATE_EXIT, status, NULL);
	hs_next.quick_exit(status);
	__builtin_unreachable();
}

HS_EXPORT int daemon(int keeps_directory, int keeps_descriptors)
{
	hs_process_ready();
	hs_ending_expect_after_fork(true);
	int result = hs_next.daemon(keeps_directory, keeps_descriptors);
	hs_ending_expect_after_fork(false);
	/* If the fork failed, this is still the parent. */
	if (result < 0)
		hs_ending_announce(HS_END_NONE, 0, NULL);
	return result;
}

/* The copy is on the stack, as the caller may be a vfork child or a signal handler. */
#define WITH_FILTERS(envp)                                                                   \
	(hs_sandbox_environment_size(envp)                                                   \
	         ? hs_sandbox_environment(                                                   \
			   envp, alloca(hs_sandbox_environment_size(envp) * sizeof(char *))) \
	         : (envp))

/* An exec that returns has failed. */
#define EXEC(program, real_call)                             \
	({                                                   \
		hs_ending_announce(HS_END_EXEC, 0, program); \
		int result_ = real_call;                     \
		hs_ending_announce(HS_END_NONE, 0, NULL);    \
		result_;                                     \
	})

/* A bad pointer must come back from the exec as EFAULT. */
static const char *if_readable(const char *path)
{
	return hs_process_ready() &&
	                       hs_sys_is_readable(hs_align_down((uintptr_t)path, sizeof(uint64_t)))
	               ? path
	               : NULL;
}

HS_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	return EXEC(if_readable(path), hs_next.execve(path, argv, WITH_FILTERS(envp)));
}

HS_EXPORT int execv(const char *path, char *const argv[])
{
	return EXEC(if_readable(path), hs_next.execv(path, argv));
}

HS_EXPORT int execvp(const char *file, char *const argv[])
{
	return EXEC(file, hs_next.execvp(file, argv));
}

HS_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return EXEC(file, hs_next.execvpe(file, argv, WITH_FILTERS(envp)));
}

HS_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	return EXEC(NULL, hs_next.fexecve(fd, argv, WITH_FILTERS(envp)));
}

int hs_exec_at(int directory_fd, const char *path, char *const argv[], char *const envp[],
               int flags, bool is_at)
{
	hs_process_ready();
	envp = WITH_FILTERS(envp);
	return EXEC(
		if_readable(path),
		(int)(is_at ? hs_next.syscall(SYS_execveat, directory_fd, path, argv, envp, flags)
	                    : hs_next.syscall(SYS_execve, path, argv, envp)));
}

HS_EXPORT int execveat(int directory_fd, const char *path, char *const argv[], char *const envp[],
                       int flags)
{
	return hs_exec_at(directory_fd, path, argv, envp, flags, true);
}

#define DEFINE_SPAWN(name)                                                                        \
	HS_EXPORT int name(                                                                       \
		pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,       \
		const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])      \
	{                                                                                         \
		hs_process_ready();                                                               \
		return hs_next.name(pid, program, actions, attributes, argv, WITH_FILTERS(envp)); \
	}

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

enum list_style {
	LIST_PLAIN,
	LIST_SEARCHES_PATH,
	LIST_HAS_ENVIRONMENT
};

/* The array is on the stack, as the caller may be a vfork child or a signal handler. */
static int exec_list(enum list_style style, const char *program, const char *first, va_list rest)
{
	size_t count = 0;
	va_list counted;
	va_copy(counted, rest);
	for (const char *argument = first; argument; argument = va_arg(counted, const char *))
		count++;
	va_end(counted);

	char **argv = (char **)alloca((count + 1) * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);

	if (style == LIST_SEARCHES_PATH)
		return EXEC(program, hs_next.execvp(program, argv));
	char *const *envp = style == LIST_HAS_ENVIRONMENT ? va_arg(rest, char *const *) : environ;
	return EXEC(if_readable(program), hs_next.execve(program, argv, WITH_FILTERS(envp)));
}

#define DEFINE_EXEC_LIST(name, style)                                   \
	HS_EXPORT int name(const char *program, const char *first, ...) \
	{                                                               \
		va_list rest;                                           \
		va_start(rest, first);                                  \
		int result = exec_list(style, program, first, rest);    \
		va_end(rest);                                           \
		return result;                                          \
	}

DEFINE_EXEC_LIST(execl, LIST_PLAIN)
DEFINE_EXEC_LIST(execlp, LIST_SEARCHES_PATH)
DEFINE_EXEC_LIST(execle, LIST_HAS_ENVIRONMENT)

/* Each way to make a process or a new image. The parent allocates before and after it. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>

#include "guest.h"

ALLOCATING_FUNCTION(in_child)
ALLOCATING_FUNCTION(in_new_image)
ALLOCATING_FUNCTION(in_parent_after)

static void *inherited[3];
static char self[4096];
static char *new_image_words[] = { self, "new_image", NULL };

NOINLINE void in_parent_before(void)
{
	for (size_t i = 0; i < COUNT_OF(inherited); i++)
		CHECK((inherited[i] = malloc(1000)));
	CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
}

static int child_main(void *unused)
{
	(void)unused;
	free(inherited[0]);
	in_child(MANY);
	_exit(0);
}

static void new_image(void)
{
	in_new_image(11);
}

static pid_t forked(pid_t child)
{
	if (child == 0)
		child_main(NULL);
	return child;
}

static pid_t cloned(void)
{
	static _Alignas(16) char stack[256 << 10];
	return clone(child_main, stack + sizeof stack, SIGCHLD, NULL);
}

static pid_t vforked(const char *program)
{
	pid_t child = vfork();
	if (child == 0) {
		execv(program, new_image_words);
		_exit(0);
	}
	return child;
}

static pid_t spawned(void)
{
	pid_t child;
	CHECK(posix_spawn(&child, self, NULL, NULL, new_image_words, environ) == 0);
	return child;
}

static pid_t forked_then_executed(void)
{
	pid_t child = fork();
	if (child == 0) {
		in_child(MANY);
		CHECK(execv(self, new_image_words) == 0);
	}
	return child;
}

static pid_t forked_twice(void)
{
	pid_t child = fork();
	if (child == 0) {
		await_success(forked(fork()));
		_exit(0);
	}
	return child;
}

static void *fork_and_wait(void *unused)
{
	await_success(forked(fork()));
	return unused;
}

#define WAY(name, statement)        \
	static void name(void)      \
	{                           \
		in_parent_before(); \
		statement;          \
		in_parent_after(7); \
	}

WAY(by_fork, await_success(forked(fork())))
WAY(by_underscore_fork, await_success(forked(_Fork())))
WAY(by_clone_syscall, await_success(forked(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))))
WAY(by_clone, await_success(cloned()))
WAY(by_fork_in_thread, join_thread(start_thread(fork_and_wait, NULL, 0)))
WAY(by_fork_twice, await_success(forked_twice()))
WAY(by_fork_and_exec, await_success(forked_then_executed()))
WAY(by_vfork, await_success(vforked(self)))
WAY(by_vfork_and_failed_exec, await_success(vforked("/proc/absent")))
WAY(by_posix_spawn, await_success(spawned()))
WAY(by_failed_exec, CHECK(execv("/proc/absent", new_image_words) == -1 && errno == ENOENT))
WAY(by_execv, execv(self, new_image_words))
WAY(by_execvp, execvp(self, new_image_words))
WAY(by_execve, execve(self, new_image_words, environ))
WAY(by_execl, execl(self, self, "new_image", NULL))
WAY(by_execlp, execlp(self, self, "new_image", NULL))
WAY(by_execle, execle(self, self, "new_image", NULL, environ))
WAY(by_fexecve, fexecve(open(self, O_RDONLY), new_image_words, environ))

static void by_failed_exec_then_sigkill(void)
{
	by_failed_exec();
	raise(SIGKILL);
}

SCENARIO_MAIN(SCENARIO(new_image), SCENARIO(by_fork), SCENARIO(by_underscore_fork),
              SCENARIO(by_clone_syscall), SCENARIO(by_clone), SCENARIO(by_fork_in_thread),
              SCENARIO(by_fork_twice), SCENARIO(by_fork_and_exec), SCENARIO(by_vfork),
              SCENARIO(by_vfork_and_failed_exec), SCENARIO(by_posix_spawn),
              SCENARIO(by_failed_exec), SCENARIO(by_failed_exec_then_sigkill), SCENARIO(by_execv),
              SCENARIO(by_execvp), SCENARIO(by_execve), SCENARIO(by_execl), SCENARIO(by_execlp),
              SCENARIO(by_execle), SCENARIO(by_fexecve))

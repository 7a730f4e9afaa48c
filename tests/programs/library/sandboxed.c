/*
 * sandboxed INSTALL THEN ACTION RULE [NUMBER...]: allocates, puts itself under seccomp, allocates
 * some more, and prints "done".
 *
 *   INSTALL  prctl, seccomp, stacked (with a lenient filter on top), strict, failing (the kernel
 *            refuses it), or beside allocating threads: one_thread, all_threads
 *   THEN     who allocates under the filter: stay, thread, fork, exec, execve (with an environment
 *            of its own making) or posix_spawn
 *   ACTION   kill, trap, or an errno
 *   RULE     forbid NUMBER..., allow NUMBER..., shared_mmap or creating_files
 *
 * The new image is this program again, or the copy in $SUCCESSOR. $SUCCESSOR_PRELOAD becomes its
 * LD_PRELOAD.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "threads_and_stacks.h"

ALLOCATING_FUNCTION(before_filter)
ALLOCATING_FUNCTION(under_filter)
ALLOCATING_FUNCTION(in_thread)

static struct sock_filter code[1024];
static struct sock_fprog filter = { 0, code };

static void add(unsigned short operation, unsigned operand, int if_true, int if_false)
{
	CHECK(filter.len < COUNT_OF(code));
	code[filter.len++] = (struct sock_filter)BPF_JUMP(operation, operand, if_true, if_false);
}

static void add_load(size_t offset)
{
	add(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
}

static void add_return(unsigned action)
{
	add(BPF_RET | BPF_K, action, 0, 0);
}

static void forbid_flag(unsigned number, int argument, unsigned flag, unsigned action)
{
	add(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3);
	add_load(offsetof(struct seccomp_data, args) + argument * sizeof(__u64));
	add(BPF_JMP | BPF_JSET | BPF_K, flag, 0, 1);
	add_return(action);
}

static void build_filter(const char *action_name, const char *rule, char **numbers)
{
	unsigned action = is(action_name, "kill")   ? SECCOMP_RET_KILL_PROCESS
	                  : is(action_name, "trap") ? SECCOMP_RET_TRAP
	                                            : SECCOMP_RET_ERRNO | atoi(action_name);
	add_load(offsetof(struct seccomp_data, nr));
	if (is(rule, "shared_mmap"))
		forbid_flag(SYS_mmap, 3, MAP_SHARED, action);
	if (is(rule, "creating_files"))
		forbid_flag(SYS_openat, 2, O_CREAT | O_WRONLY | O_RDWR, action);
	for (; *numbers; numbers++) {
		add(BPF_JMP | BPF_JEQ | BPF_K, atoi(*numbers), 0, 1);
		add_return(is(rule, "allow") ? SECCOMP_RET_ALLOW : action);
	}
	add_return(is(rule, "allow") ? action : SECCOMP_RET_ALLOW);
}

static long call_seccomp(unsigned mode, unsigned flags, const void *program)
{
	return syscall(SYS_seccomp, mode, flags, program);
}

/* libseccomp finds out what the kernel can do by the first three. */
static void fail_to_install(void)
{
	CHECK(call_seccomp(SECCOMP_SET_MODE_STRICT, 1, NULL) == -1 && errno == EINVAL);
	CHECK(call_seccomp(SECCOMP_SET_MODE_FILTER, 0, NULL) == -1 && errno == EFAULT);
	CHECK(call_seccomp(SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, NULL) == -1 &&
	      errno == EFAULT);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8) == -1 && errno == EFAULT);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 5, (void *)8 }) ==
	              -1 &&
	      errno == EFAULT);
	CHECK(call_seccomp(SECCOMP_SET_MODE_FILTER, 1u << 30, &filter) == -1 && errno == EINVAL);
	/* A filter must end with a return. */
	filter.len = 1;
	CHECK(call_seccomp(SECCOMP_SET_MODE_FILTER, 0, &filter) == -1 && errno == EINVAL);
}

static void install(const char *how)
{
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	if (is(how, "prctl"))
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	else if (is(how, "strict"))
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	else if (is(how, "failing"))
		fail_to_install();
	else
		CHECK(call_seccomp(SECCOMP_SET_MODE_FILTER,
		                   is(how, "all_threads") ? SECCOMP_FILTER_FLAG_TSYNC : 0,
		                   &filter) == 0);

	/* The kernel has its own copy, so the program may use the memory again. */
	filter.len = 0;
	add_return(SECCOMP_RET_ALLOW);
	if (is(how, "stacked"))
		CHECK(call_seccomp(SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

static sem_t has_begun;

static void *allocate_beside(void *unused)
{
	in_thread(1);
	sem_post(&has_begun);
	in_thread(MANY / 2 - 1);
	return unused;
}

static void *allocate_under_filter(void *unused)
{
	under_filter(MANY);
	CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
	return unused;
}

/* Only what the loader and the user have set, as a program that cleans its environment keeps. */
static char **own_environment(void)
{
	static const char *const kept[] = { "LD_PRELOAD=", "HEAPSCRIBE_OUTPUT=" };
	static char *variables[COUNT_OF(kept) + 1];
	size_t count = 0;
	for (char **variable = environ; *variable; variable++)
		for (size_t i = 0; i < COUNT_OF(kept); i++)
			if (strncmp(*variable, kept[i], strlen(kept[i])) == 0)
				variables[count++] = *variable;
	return variables;
}

static void go_on(const char *how, char *program)
{
	char *arguments[] = { program, NULL };
	pid_t child;
	if (is(how, "stay")) {
		allocate_under_filter(NULL);
	} else if (is(how, "thread")) {
		join_thread(start_thread(allocate_under_filter, NULL, 0));
	} else if (is(how, "fork")) {
		if ((child = fork()) == 0) {
			allocate_under_filter(NULL);
			exit(0);
		}
		await_success(child);
	} else if (is(how, "posix_spawn")) {
		CHECK(posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0);
		await_success(child);
	} else {
		is(how, "exec") ? execv(program, arguments)
				: execve(program, arguments, own_environment());
		CHECK(!"the exec failed");
	}
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		allocate_under_filter(NULL);
		return 0;
	}
	CHECK(argc >= 5);
	build_filter(argv[3], argv[4], argv + 5);
	const char *preload = getenv("SUCCESSOR_PRELOAD");
	CHECK(!preload || setenv("LD_PRELOAD", preload, 1) == 0);
	char *successor = getenv("SUCCESSOR");
	before_filter(1000);

	pthread_t threads[2];
	size_t thread_count = strstr(argv[1], "thread") ? COUNT_OF(threads) : 0;
	for (size_t i = 0; i < thread_count; i++)
		threads[i] = start_thread(allocate_beside, NULL, 0);
	for (size_t i = 0; i < thread_count; i++)
		await_post(&has_begun);

	install(argv[1]);
	go_on(argv[2], successor ? successor : argv[0]);

	for (size_t i = 0; i < thread_count; i++)
		join_thread(threads[i]);
	/* Strict mode does not allow exit_group. */
	if (is(argv[1], "strict"))
		syscall(SYS_exit, 0);
	return 0;
}

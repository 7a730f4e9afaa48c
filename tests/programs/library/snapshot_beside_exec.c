/*
 * One thread execs while another takes snapshots. The new image prints the state of its signals.
 * The argument, traced or untraced, says whether that image keeps the environment.
 */
#include <heapscribe.h>
#include <sys/syscall.h>

#include "threads_and_stacks.h"

static void print_signals(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	CHECK(status);
	for (char line[256]; fgets(line, sizeof line, status);)
		if (strstr(line, "Pnd:") || strstr(line, "SigBlk:") || strstr(line, "SigIgn:"))
			fputs(line, stdout);
}

/* A long list of arguments keeps the thread in the kernel, where signals wait, for longer. */
static void exec_slowly(void)
{
	static char *arguments[20000] = { "new_image", "print_signals" };
	static char *no_variables[] = { NULL };
	for (size_t i = 2; i < COUNT_OF(arguments) - 1; i++)
		arguments[i] = "x";
	execve("/proc/self/exe", arguments,
	       is(scenario_arguments[0], "traced") ? environ : no_variables);
	CHECK(!"the exec failed");
}

static sem_t has_taken_one;

static void *take_snapshots(void *is_endless)
{
	do {
		heapscribe_snapshot("beside exec");
		sem_post(&has_taken_one);
		usleep(500);
	} while (is_endless);
	return NULL;
}

static void during_snapshots(void)
{
	start_thread(take_snapshots, "yes", 0);
	await_post(&has_taken_one);
	exec_slowly();
}

/* The system call blocks even the signals that glibc keeps for itself. */
static void after_being_deaf_to_one(void)
{
	const unsigned long all = ~0UL;
	CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all) == 0);
	join_thread(start_thread(take_snapshots, NULL, 0));
	exec_slowly();
}

SCENARIO_MAIN(SCENARIO(print_signals), SCENARIO(during_snapshots),
              SCENARIO(after_being_deaf_to_one))

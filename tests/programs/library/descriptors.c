/*
 * Treats every descriptor number as its own. Start it with only 0, 1 and 2 open and a limit of
 * 1024. The first argument, libc or syscall, says how the calls are made.
 */
#include <dirent.h>
#include <sys/syscall.h>

#include "threads_and_stacks.h"

enum {
	LIMIT = 1024,
	FIRST_HIGH = LIMIT - 64
};

ALLOCATING_FUNCTION(work)
ALLOCATING_FUNCTION(in_thread)

#define CALL(name, ...) \
	(is(scenario_arguments[0], "libc") ? name(__VA_ARGS__) : syscall(SYS_##name, __VA_ARGS__))
#define CHECK_CLOSED(call) CHECK((call) == -1 && errno == EBADF)

/* aarch64 has no such system call. */
#ifdef SYS_dup2
#define DUP2(from, to) CALL(dup2, from, to)
#else
#define DUP2 dup2
#endif

static void check_closed(int number)
{
	CHECK_CLOSED(CALL(fcntl, number, F_GETFD));
	CHECK_CLOSED(fcntl64(number, F_GETFD));
	CHECK_CLOSED(CALL(fcntl, number, F_GETFL));
	CHECK_CLOSED(CALL(fcntl, number, F_SETFD, 0));
	CHECK_CLOSED(CALL(fcntl, number, F_SETFL, O_APPEND));
	CHECK_CLOSED(CALL(fcntl, number, F_DUPFD, 0));
	CHECK_CLOSED(CALL(fcntl, number, F_DUPFD_CLOEXEC, 0));
	CHECK_CLOSED(CALL(dup, number));
	CHECK_CLOSED(DUP2(number, number));
	CHECK_CLOSED(DUP2(number, 0));
	CHECK_CLOSED(CALL(dup3, number, 0, 0));
	CHECK_CLOSED(CALL(close, number));
}

static void all_look_closed(void)
{
	work(MANY / 2);
	for (int number = 3; number < LIMIT; number++)
		check_closed(number);
	work(MANY / 2);
}

/* As crashpad does, which aborts if a close fails. */
static void close_what_is_listed(void)
{
	work(MANY / 2);
	CHECK(CALL(close, dup(1)) == 0);
	DIR *folder = opendir("/proc/self/fd");
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int number = (int)strtol(entry->d_name, NULL, 10);
		CHECK(number < 3 || number == dirfd(folder) || CALL(close, number) == 0);
	}
	work(MANY / 2);
}

static int open_own_file(void)
{
	int file = open("own_file", O_WRONLY | O_CREAT | O_EXCL, 0600);
	CHECK(file == 3);
	return file;
}

/* The second argument says with which call. */
static void take(int file, int number)
{
	const char *call = scenario_arguments[1];
	if (is(call, "dup2"))
		CHECK(DUP2(file, number) == number);
	else if (is(call, "dup3"))
		CHECK(CALL(dup3, file, number, O_CLOEXEC) == number);
	else
		CHECK(CALL(fcntl, file, F_DUPFD, number) == number);
}

static void write_and_close(int number)
{
	CHECK(write(number, "x", 1) == 1);
	CHECK(CALL(close, number) == 0);
}

static void take_all_from(int first)
{
	int file = open_own_file();
	for (int number = first; number < LIMIT; number++)
		take(file, number);
	work(MANY);
	for (int number = first; number < LIMIT; number++)
		write_and_close(number);
	for (int number = file + 1; number < LIMIT; number++)
		check_closed(number);
}

static void take_the_high_ones(void)
{
	take_all_from(FIRST_HIGH);
}

static void take_every_one(void)
{
	take_all_from(4);
}

static _Atomic int working_threads = 2;

static void *allocate(void *unused)
{
	in_thread(MANY);
	working_threads--;
	return unused;
}

/* Prints how many bytes it wrote. */
static void take_beside_threads(void)
{
	int file = open_own_file();
	pthread_t threads[] = { start_thread(allocate, NULL, 0), start_thread(allocate, NULL, 0) };
	long written = 0;
	do {
		for (int number = LIMIT - 1; number >= FIRST_HIGH; number--, written++) {
			take(file, number);
			write_and_close(number);
		}
	} while (working_threads);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		join_thread(threads[i]);
	printf("%ld\n", written);
}

/* The child shares the tracer's memory with its parent, but not its descriptors. */
static void take_in_a_vfork_child(void)
{
	int file = open_own_file();
	pid_t child = vfork();
	if (child == 0) {
		for (int number = FIRST_HIGH; number < LIMIT; number++) {
			take(file, number);
			CHECK(write(number, "x", 1) == 1);
		}
		_exit(0);
	}
	await_success(child);
	CHECK(close(file) == 0);
	all_look_closed();
}

SCENARIO_MAIN(SCENARIO(all_look_closed), SCENARIO(close_what_is_listed),
              SCENARIO(take_the_high_ones), SCENARIO(take_every_one), SCENARIO(take_beside_threads),
              SCENARIO(take_in_a_vfork_child))

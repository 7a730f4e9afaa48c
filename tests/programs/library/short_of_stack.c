/*
 * Threads sleep near the end of their stacks, through a snapshot and the exit. The arguments are
 * the bytes that each has left. Link with -z now: binding a function takes kilobytes of stack.
 */
#include <alloca.h>
#include <heapscribe.h>

#include "threads_and_stacks.h"

enum {
	STACK_BYTES = 256 << 10,
	NEIGHBOUR_BYTES = 64 << 10,
	MAX_THREADS = 64
};

static volatile pid_t sleeping_tid;

static void *sleep_with(void *bytes_left)
{
	pthread_attr_t attributes;
	void *bottom;
	size_t size;
	CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
	CHECK(pthread_attr_getstack(&attributes, &bottom, &size) == 0);
	pid_t tid = gettid();

	char *frame = alloca(16);
	volatile char *gap = alloca(frame - (char *)bottom - atol(bytes_left));
	gap[0] = frame[0] = 0;
	sleeping_tid = tid;
	pause();
	_exit(71);
}

static void start_sleeper(const pthread_attr_t *attributes, char *bytes_left)
{
	pthread_t thread;
	sleeping_tid = 0;
	CHECK(pthread_create(&thread, attributes, sleep_with, bytes_left) == 0);
	await_sleep(&sleeping_tid);
}

static void above_a_guard(void)
{
	pthread_attr_t attributes;
	CHECK(pthread_attr_init(&attributes) == 0);
	CHECK(pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0);
	for (char **bytes_left = scenario_arguments; *bytes_left; bytes_left++)
		start_sleeper(&attributes, *bytes_left);
	heapscribe_snapshot("call");
}

/* Nothing faults here: a signal's frame would overwrite the program's data unnoticed. */
static void above_other_data(void)
{
	char *neighbours[MAX_THREADS];
	int count = 0;
	pthread_attr_t attributes;
	CHECK(pthread_attr_init(&attributes) == 0);
	for (; scenario_arguments[count]; count++) {
		CHECK(count < MAX_THREADS);
		neighbours[count] = map_stack(NEIGHBOUR_BYTES + STACK_BYTES);
		CHECK(pthread_attr_setstack(&attributes, neighbours[count] + NEIGHBOUR_BYTES,
		                            STACK_BYTES) == 0);
		start_sleeper(&attributes, scenario_arguments[count]);
	}
	heapscribe_snapshot("call");

	static const char untouched[NEIGHBOUR_BYTES];
	for (int i = 0; i < count; i++)
		CHECK(memcmp(neighbours[i], untouched, NEIGHBOUR_BYTES) == 0);
}

SCENARIO_MAIN(SCENARIO(above_a_guard), SCENARIO(above_other_data))

/* Threads and heaps as other versions of glibc and Linux lay them out. Build it with -O0. */
#include <dlfcn.h>
#include <stdint.h>

#include "../library/guest.h"

enum {
	THREADS = 6,
	STACK_BYTES = 8 << 20,
	HEAP_BYTES = 64 << 20,
};

static pthread_barrier_t barrier;

static void *make(size_t size)
{
	return malloc(size);
}

static void scrub(void)
{
	volatile char bytes[8192];
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = 0;
}

/*
 * With MADV_GUARD_INSTALL, a guard is no mapping of its own, so neighbouring stacks merge. Stacks
 * that have no guard do the same on any system.
 */
static void start_merged(pthread_t *threads, void *(*run)(void *), size_t argument_bytes)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES / (argument_bytes ? 8 : 1));
	if (!scenario_arguments[0] || strcmp(scenario_arguments[0], "guarded") != 0)
		pthread_attr_setguardsize(&attributes, 0);
	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], &attributes, run,
		                     argument_bytes ? make(argument_bytes) : NULL) == 0);
	pthread_barrier_wait(&barrier);
}

static void *give_back(void *argument)
{
	pthread_barrier_wait(&barrier);
	return argument;
}

/* Where glibc tells debuggers that a member of a descriptor is. */
static void *member_of(pthread_t thread, const char *name)
{
	const uint32_t *description = dlsym(RTLD_DEFAULT, name);
	CHECK(description);
	return (char *)thread + description[2];
}

static void joined(void)
{
	pthread_t threads[THREADS];
	start_merged(threads, give_back, 100);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	/* glibc 2.43 leaves 0 there, where earlier ones leave -1. */
	for (int i = 0;
	     scenario_arguments[0] && strcmp(scenario_arguments[0], "tid_0") == 0 && i < THREADS;
	     i++)
		*(pid_t *)member_of(threads[i], "_thread_db_pthread_tid") = 0;
	scrub();
}

/* Their results can still be asked for. */
static void not_joined(void)
{
	pthread_t threads[THREADS];
	start_merged(threads, give_back, 100);
	for (int i = 0; i < THREADS; i++) {
		clockid_t clock;
		while (pthread_getcpuclockid(threads[i], &clock) == 0)
			usleep(1000);
	}
	scrub();
}

static void *hold(void *argument)
{
	void *volatile held = make(200);
	pthread_barrier_wait(&barrier);
	while (held)
		pause();
	return argument;
}

static void running(void)
{
	pthread_t threads[THREADS];
	start_merged(threads, hold, 100);
}

static void *fill_stack(void *argument)
{
	volatile char bytes[STACK_BYTES / 2];
	for (size_t i = 0; i < sizeof(bytes); i += 1024)
		bytes[i] = 1;
	pthread_barrier_wait(&barrier);
	for (;;)
		pause();
	return argument;
}

static void big_stacks(void)
{
	pthread_t threads[THREADS];
	start_merged(threads, fill_stack, 0);
}

/* The program's own data lies below one thread's stack, and later where another's was. */
static void given_stacks(void)
{
	static struct {
		void *below;
		_Alignas(4096) void *stacks[2][32 * 1024];
	} memory;
	pthread_t threads[2];
	pthread_barrier_init(&barrier, NULL, 3);
	for (int i = 0; i < 2; i++) {
		pthread_attr_t attributes;
		pthread_attr_init(&attributes);
		pthread_attr_setstack(&attributes, memory.stacks[i], sizeof(memory.stacks[i]));
		CHECK(pthread_create(&threads[i], &attributes, i ? give_back : hold, NULL) == 0);
	}
	pthread_barrier_wait(&barrier);
	CHECK(pthread_join(threads[1], NULL) == 0);
	memory.below = make(100);
	memory.stacks[1][1000] = make(100);
	scrub();
}

/* The only pointer to the block is in freed memory. */
static void lose(void)
{
	void **holder = malloc(200);
	holder[10] = make(777);
	free(holder);
}

static void *lose_in_thread(void *argument)
{
	lose();
	return give_back(argument);
}

static void freed_pointers(void)
{
	pthread_t threads[THREADS];
	start_merged(threads, lose_in_thread, 0);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	lose();
	scrub();
}

static void *disguise_heap(void *argument)
{
	static void *kept;
	kept = make(100);
	uint64_t *header = (uint64_t *)((uintptr_t)kept & -(uintptr_t)HEAP_BYTES);
	header[0] = 0;
	pthread_barrier_wait(&barrier);
	for (;;)
		pause();
	return argument;
}

/* These two stand for a glibc that is yet to come. */

static void unknown_heaps(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	start_thread(disguise_heap, NULL, 0);
	pthread_barrier_wait(&barrier);
}

static void unknown_threads(void)
{
	*(void **)member_of(pthread_self(), "_thread_db_pthread_specific") = NULL;
}

SCENARIO_MAIN(SCENARIO(joined), SCENARIO(not_joined), SCENARIO(running), SCENARIO(big_stacks),
              SCENARIO(given_stacks), SCENARIO(freed_pointers), SCENARIO(unknown_heaps),
              SCENARIO(unknown_threads))

/* For building with a sanitizer: honest work, and one bug for each sanitizer to find. */
#include "guest.h"

ALLOCATING_FUNCTION(in_main)
ALLOCATING_FUNCTION(in_thread)

#ifdef OWN_OPTIONS
const char *__asan_default_options(void)
{
	return "exitcode=55";
}
#endif

/* A sanitizer has its own versions of these three, which do not call malloc by its name. */
NOINLINE void use_strdup(void)
{
	free(strdup("seven.."));
}

NOINLINE void use_strndup(void)
{
	free(strndup("more than four", 4));
}

NOINLINE void use_realpath(void)
{
	char *path = realpath("/", NULL);
	CHECK(path);
	free(path);
}

NOINLINE void use_the_other_functions(void)
{
	void *block;
	CHECK(posix_memalign(&block, 64, 100) == 0);
	free(realloc(block, 200));
	free(calloc(3, 100));
	free(aligned_alloc(64, 128));
}

static void *allocate(void *unused)
{
	in_thread(500);
	return unused;
}

static void nothing(void)
{
}

static void honest_work(void)
{
	pthread_t thread = start_thread(allocate, NULL, 0);
	in_main(20000);
	use_strdup();
	use_strndup();
	use_realpath();
	use_the_other_functions();
	join_thread(thread);
	puts("done");
}

NOINLINE void overflow(void)
{
	volatile char *volatile block = malloc(20);
	block[20] = 1;
	free((void *)block);
}

static volatile int contended;
static int has_written;

static void *write_first(void *unused)
{
	contended = 1;
	__atomic_store_n(&has_written, 1, __ATOMIC_RELAXED);
	return unused;
}

/* A relaxed flag fixes the order of the writes, and is no synchronisation to the sanitizer. */
NOINLINE void race(void)
{
	pthread_t thread = start_thread(write_first, NULL, 0);
	while (!__atomic_load_n(&has_written, __ATOMIC_RELAXED))
		usleep(100);
	contended = 2;
	join_thread(thread);
}

/* Many blocks, since a stale pointer may hide the last ones. */
NOINLINE void leak(void)
{
	for (int i = 0; i < 100; i++)
		CHECK(malloc(33));
}

SCENARIO_MAIN(SCENARIO(nothing), SCENARIO(honest_work), SCENARIO(overflow), SCENARIO(race),
              SCENARIO(leak))

/* aging SCENARIO: runs whose start is gone from a bounded trace by the time that they end. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "../library/guest.h"

ALLOCATING_FUNCTION(churn)
ALLOCATING_FUNCTION(serve_one)

NOINLINE void *configure(void)
{
	return malloc(100000);
}

/* Goes on once something is written to the FIFO "go". Its worker is quiet until the end. */
static void daemon_(void)
{
	char byte;
	int done[2];
	CHECK(daemon(1, 0) == 0 && configure() && pipe(done) == 0);
	CHECK(read(open("go", O_RDONLY), &byte, 1) == 1);
	pid_t worker = fork();
	if (worker == 0) {
		serve_one(1);
		close(done[1]);
		exit((int)read(done[0], &byte, 1));
	}
	churn(1500000);
	close(done[1]);
	await_success(worker);
}

NOINLINE void *leak(void)
{
	return malloc(100);
}

NOINLINE void *leak_a_page(void)
{
	return mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

NOINLINE void *cache(void)
{
	return malloc(1000);
}

/* An entry lives for a quarter of the run, so by its live ones alone the cache would seem to grow.
 */
static void leak_beside_cache(void)
{
	static void *entries[250];
	for (size_t i = 0; i < 4 * COUNT_OF(entries); i++) {
		CHECK(leak() && leak_a_page() != MAP_FAILED);
		free(entries[i % COUNT_OF(entries)]);
		entries[i % COUNT_OF(entries)] = cache();
		churn(4000);
		usleep(1000);
	}
}

static void *churn_a_little(void *unused)
{
	churn(50);
	return unused;
}

static void many_threads(void)
{
	for (int i = 0; i < 60000; i++)
		join_thread(start_thread(churn_a_little, NULL, 0));
}

static void fails_early(void)
{
	volatile size_t too_much = SIZE_MAX / 2;
	CHECK(!malloc(too_much));
	churn(800000);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static char *volatile reserved;

/* The trimmed mapping is no leak, although its pointer now lies outside it. */
NOINLINE void leak_each_kind(void)
{
	const size_t size = 1 << 20;
	start_thread(do_nothing, NULL, 0);
	CHECK(leak());
	reserved = mmap(NULL, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(mmap(reserved + 2 * size, size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
	           -1, 0) != MAP_FAILED);
	CHECK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
	      MAP_FAILED);
	reserved += 4096;
	CHECK(munmap(reserved - 4096, size) == 0);
}

static void leaks_early(void)
{
	leak_each_kind();
	churn(800000);
	raise(SIGTERM);
}

/* Its workers are forked at the start, half way and at the end. Each frees what it inherited. */
static void prefork(void)
{
	void *settings = configure();
	for (int i = 0; i < 3; i++) {
		churn(i ? 500000 : 0);
		pid_t worker = fork();
		if (worker == 0) {
			serve_one(i == 1 ? 500000 : 10);
			free(settings);
			exit(!leak());
		}
		await_success(worker);
	}
}

SCENARIO_MAIN({ "daemon", daemon_ }, SCENARIO(leak_beside_cache), SCENARIO(many_threads),
              SCENARIO(fails_early), SCENARIO(leaks_early), SCENARIO(prefork))

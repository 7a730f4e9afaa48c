/*
 * A run in three phases, with blocks that outlive theirs. argv[1] is how many records to load; with
 * more than 2000, the index goes and a log appears, as if in a later version.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "heapscribe.h"

enum {
	MOST_RECORDS = 8000,
	REQUESTS = 3000,
	SESSIONS = 256,
};

#define NOINLINE __attribute__((noinline))

static void *records[MOST_RECORDS];
static void *sessions[SESSIONS];
static void *index_or_log;

static NOINLINE void load_records(int count)
{
	for (int i = 0; i < count; i++) {
		records[i] = memset(malloc(1000), 1, 1000);
		if (i % 200 == 0)
			usleep(2000);
	}
}

static NOINLINE void build_index(void)
{
	index_or_log = malloc(50000);
}

static NOINLINE void open_log(void)
{
	index_or_log = malloc(70000);
}

static NOINLINE void parse_request(int number)
{
	free(malloc(100 + (size_t)number % 50));
}

static NOINLINE void touch_session(int number)
{
	void **session = &sessions[number * 37 % SESSIONS];
	*session = realloc(*session, 200 + (size_t)number * 7919 % 3000);
}

static NOINLINE void serve(void)
{
	for (int i = 0; i < REQUESTS; i++) {
		parse_request(i);
		touch_session(i);
		if (i % 100 == 0)
			usleep(2000);
	}
}

/* The test gives this function a name that is markup. */
static NOINLINE void renamed(void)
{
	sessions[0] = malloc(12345);
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	if (count > MOST_RECORDS)
		return 2;

	heapscribe_mark("load");
	load_records(count);
	if (count > 2000)
		open_log();
	else
		build_index();

	heapscribe_mark("serve");
	serve();

	heapscribe_mark("</script><img src=x>");
	for (int i = 0; i < count; i++) {
		if (i % 4)
			free(records[i]);
	}
	usleep(10000);
	renamed();
	return 0;
}

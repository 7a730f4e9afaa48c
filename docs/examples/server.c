/* A server that never exits: a large cache that fills once, busy requests, and a slow leak. */
#include <heapscribe.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	CACHE_ENTRIES = 2000,
	OPEN_REQUESTS = 50,
};

static void *cache[CACHE_ENTRIES];
static void *requests[OPEN_REQUESTS];

struct session {
	struct session *next;
	char token[1016];
};

static struct session *sessions;

static void fill_cache(void)
{
	for (int i = 0; i < CACHE_ENTRIES; i++)
		cache[i] = malloc(32768);
}

static void open_session(void)
{
	struct session *session = malloc(sizeof(*session));
	session->next = sessions;
	sessions = session;
}

static void handle_request(unsigned number)
{
	free(requests[number % OPEN_REQUESTS]);
	requests[number % OPEN_REQUESTS] = malloc(20000);
	open_session();
}

int main(void)
{
	fill_cache();
	heapscribe_mark("ready");
	for (unsigned number = 0;; number++) {
		handle_request(number);
		usleep(1000);
	}
}

/* Keeps a small id from each large request, so that the freed requests cannot be returned. */
#include <heapscribe.h>
#include <stdlib.h>
#include <string.h>

enum {
	REQUESTS = 5000,
	REQUEST_BYTES = 4000,
};

static char *requests[REQUESTS];
static char *ids[REQUESTS];

static void remember_id(int number)
{
	ids[number] = malloc(16);
}

int main(void)
{
	heapscribe_mark("load");
	for (int i = 0; i < REQUESTS; i++) {
		requests[i] = malloc(REQUEST_BYTES);
		memset(requests[i], 1, REQUEST_BYTES);
		if (i % 10 < 7)
			remember_id(i);
	}
	for (int i = 0; i < REQUESTS; i++)
		free(requests[i]);
	heapscribe_mark("idle");
	return 0;
}

/* puppet: obeys lines of "VERB COUNT SIZE", answers each, and allocates nothing unasked. */
#include <heapscribe.h>
#include <poll.h>
#include <sys/mman.h>

#include "../library/guest.h"

ALLOCATING_FUNCTION(churn)

static void *kept[1000000];
static long kept_count;

NOINLINE void keep(long count, long size)
{
	CHECK(kept_count + count <= (long)COUNT_OF(kept));
	while (count-- > 0)
		kept[kept_count++] = malloc(size);
}

NOINLINE void resize(long count, long size)
{
	for (long i = kept_count - count; i < kept_count; i++)
		kept[i] = realloc(kept[i], size);
}

static void drop(long count)
{
	while (count-- > 0)
		free(kept[--kept_count]);
}

/* Until the next line comes. */
NOINLINE void drip(long size)
{
	do
		CHECK(malloc(size));
	while (poll(&(struct pollfd){ .events = POLLIN }, 1, 1) == 0);
}

static void churn_beside_the_heap(long count)
{
	while (count-- > 0) {
		char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		heapscribe_pool_alloc(kept, page, 64);
		heapscribe_pool_free(kept, page);
		munmap(page, 4096);
	}
}

static void *churn_in_thread(void *count)
{
	churn((long)count);
	return NULL;
}

static void obey(const char *verb, long count, long size)
{
	if (strcmp(verb, "churn") == 0)
		churn(count);
	else if (strcmp(verb, "thread") == 0)
		join_thread(start_thread(churn_in_thread, (void *)count, 0));
	else if (strcmp(verb, "beside") == 0)
		churn_beside_the_heap(count);
	else if (strcmp(verb, "keep") == 0)
		keep(count, size);
	else if (strcmp(verb, "resize") == 0)
		resize(count, size);
	else if (strcmp(verb, "drop") == 0)
		drop(count);
	else if (strcmp(verb, "pause") == 0)
		heapscribe_pause();
	else if (strcmp(verb, "resume") == 0)
		heapscribe_resume();
	else if (strcmp(verb, "exec") == 0)
		execl(count ? "/proc/self/exe" : "/proc/absent", "puppet", (char *)NULL);
	else
		CHECK(strcmp(verb, "drip") == 0);
}

int main(void)
{
	char line[64], verb[16] = "";
	long count = 0, size = 0;
	for (;;) {
		CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
		if (strcmp(verb, "drip") == 0)
			drip(count);

		size_t length = 0;
		do {
			CHECK(length < sizeof(line) - 1);
			if (read(STDIN_FILENO, line + length, 1) != 1)
				return 0;
		} while (line[length++] != '\n');
		line[length] = '\0';
		CHECK(sscanf(line, "%15s %ld %ld", verb, &count, &size) >= 1);
		obey(verb, count, size);
	}
}

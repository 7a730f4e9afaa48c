/* A heap whose every figure is known. With an argument, it also spaces its phases out in time. */
#include <heapscribe.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static

static void *volatile kept;

FUNCTION void *xmalloc(size_t size)
{
	return malloc(size);
}

FUNCTION void *from_arena(size_t size)
{
	return malloc(size);
}

FUNCTION void keep(void)
{
	for (int i = 0; i < 3; i++)
		kept = malloc(1000);
}

/* Larger than all else but the spike, and gone before it. */
FUNCTION void early(void)
{
	free(malloc(500000));
}

FUNCTION void spike(void)
{
	void *first = malloc(600000);
	void *second = calloc(1000, 400);
	heapscribe_mark("top");
	free(first);
	free(second);
}

FUNCTION void churn(void)
{
	for (int i = 0; i < 500; i++)
		free(malloc(24));
}

FUNCTION void creep(void)
{
	char *text = NULL;
	for (size_t size = 1000; size <= 1200; size += 10)
		text = realloc(text, size);
	free(text);
}

FUNCTION void doubles(void)
{
	char *text = NULL;
	for (size_t size = 16; size <= 65536; size *= 2)
		text = realloc(text, size);
	free(text);
}

FUNCTION void wrapped(void)
{
	kept = xmalloc(70);
	kept = from_arena(30);
}

FUNCTION void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		kept = malloc(7000);
}

FUNCTION void *work(void *unused)
{
	kept = malloc(11);
	pthread_setname_np(pthread_self(), "worker");
	kept = malloc(22);
	return unused;
}

FUNCTION void map(void)
{
	char *area = mmap(NULL, 4 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(area, 1 << 20);
}

FUNCTION void pool(void)
{
	static char room[300];
	heapscribe_pool_alloc(room, room, 100);
	heapscribe_pool_alloc(room, room + 100, 200);
	heapscribe_pool_free(room, room);
}

int main(int argc, char **argv)
{
	(void)argv;
	keep();
	early();
	map();
	void *straddling = malloc(5);
	spike();
	if (argc > 1)
		usleep(50000);
	heapscribe_mark("calm");
	free(straddling);
	churn();
	creep();
	doubles();
	wrapped();
	recurse(40);
	pool();

	pthread_t thread;
	pthread_create(&thread, NULL, work, NULL);
	return pthread_join(thread, NULL);
}

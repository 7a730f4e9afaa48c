/* churn THREADS ALLOCATIONS: that many threads, the main one among them, share the allocations. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	MAX_THREADS = 1024,
	LIVE_BLOCKS = 64
};

static pthread_barrier_t all_threads;
static long allocations_per_thread;

static __attribute__((noinline)) void *allocate_at_depth(unsigned depth, size_t size)
{
	void *block = depth ? allocate_at_depth(depth - 1, size) : malloc(size);
	__asm__ volatile("" ::: "memory"); /* No tail call: keep the frame. */
	return block;
}

static void *churn(void *unused)
{
	void *live[LIVE_BLOCKS] = { 0 };
	unsigned random = 1;

	pthread_barrier_wait(&all_threads);
	for (long i = 0; i < allocations_per_thread; i++) {
		random = random * 1664525u + 1013904223u;
		void **slot = &live[(random >> 20) % LIVE_BLOCKS];
		free(*slot);
		*slot = allocate_at_depth(random >> 30, 16 + (random >> 8) % 200);
	}
	pthread_barrier_wait(&all_threads);
	for (int i = 0; i < LIVE_BLOCKS; i++)
		free(live[i]);
	return unused;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	int count = argc == 3 ? atoi(argv[1]) : 0;
	if (count < 1 || count > MAX_THREADS) {
		fputs("usage: churn THREADS ALLOCATIONS\n", stderr);
		return 2;
	}

	allocations_per_thread = atol(argv[2]) / count;
	pthread_barrier_init(&all_threads, NULL, count);
	for (int i = 1; i < count; i++) {
		if (pthread_create(&threads[i], NULL, churn, NULL) != 0)
			return 1;
	}
	churn(NULL);
	for (int i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

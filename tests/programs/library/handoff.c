/* Threads take blocks from shared slots, resize them and put them back, so addresses race. */
#include "guest.h"

enum {
	THREADS = 4,
	ROUNDS = 100000
};

static void *slots[16];

NOINLINE void *resize(void *block, size_t size)
{
	return realloc(block, size);
}

static void *hand_over(void *seed)
{
	unsigned dice = (unsigned)(long)seed;
	for (int i = 0; i < ROUNDS; i++) {
		dice = dice * 1664525u + 1013904223u;
		void *block = __atomic_exchange_n(&slots[dice >> 28], NULL, __ATOMIC_ACQ_REL);
		/* Mostly beyond the per-thread caches, so another thread gets the old address. */
		CHECK((block = resize(block, 1 + (dice >> 8) % (i % 4 ? 4000 : 300000))));
		free(__atomic_exchange_n(&slots[dice >> 24 & 15], block, __ATOMIC_ACQ_REL));
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	for (long i = 0; i < THREADS; i++)
		threads[i] = start_thread(hand_over, (void *)i, 0);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	for (size_t i = 0; i < COUNT_OF(slots); i++)
		free(slots[i]);
	return 0;
}

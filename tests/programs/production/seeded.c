/*
 * seeded SEED STEPS THREADS SLOTS [JOURNAL]: each thread makes the same calls on every run.
 *
 * With 0 steps it goes on until it is killed. JOURNAL is a file that has, at any moment, the
 * address and size of blocks that the program has been given and has not begun to give back.
 * With PAUSE_US in the environment, each thread sleeps that long after every 5,000 steps.
 */
#include <fcntl.h>
#include <heapscribe.h>
#include <stdint.h>
#include <sys/mman.h>

#include "../library/guest.h"

enum {
	MOST_THREADS = 16,
	PAGE_BYTES = 4096,
};

struct slot {
	void *volatile block;
	volatile size_t size;
};

static struct slot *all_slots;
static long seed, steps, slots_per_thread;

static uint32_t roll(uint64_t *dice)
{
	*dice = *dice * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(*dice >> 33);
}

NOINLINE void *by_malloc(size_t size)
{
	return malloc(size);
}

NOINLINE void *by_calloc(size_t size)
{
	return calloc(1, size);
}

NOINLINE void *by_realloc(void *old, size_t size)
{
	return realloc(old, size);
}

NOINLINE void *from_depth(uint32_t depth, size_t size)
{
	return depth ? from_depth(depth - 1, size) : by_malloc(size);
}

NOINLINE void replace(struct slot *slot, uint64_t *dice)
{
	void *block = slot->block;
	uint32_t way = roll(dice) % 8;
	size_t size = 1 + roll(dice) % (roll(dice) % 64 ? 200 : 5000);

	slot->block = NULL;
	if (way != 0)
		free(block);
	if (way == 1)
		return;
	block = way == 0   ? by_realloc(block, size)
	        : way == 2 ? by_calloc(size)
	                   : from_depth(roll(dice) % 12, size);
	slot->size = size;
	slot->block = block;
}

/* Leaves one in four mapped, with its pool's block. */
NOINLINE void beside_the_heap(uint64_t *dice)
{
	char *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	heapscribe_pool_alloc(&seed, page, 64);
	if (roll(dice) % 4 == 0)
		return;
	heapscribe_pool_free(&seed, page);
	munmap(page, PAGE_BYTES);
}

/* So that the peak lies early in the run. */
NOINLINE void spike(void)
{
	free(malloc(64 << 20));
}

NOINLINE void *work(void *number)
{
	struct slot *slots = all_slots + (long)number * slots_per_thread;
	uint64_t dice = (uint64_t)(seed * MOST_THREADS + (long)number);
	for (long step = 1; !steps || step <= steps; step++) {
		/* Most blocks die young, and those of the last slots seldom do. */
		long reach = 1 + roll(&dice) % (roll(&dice) % 4 ? 20 : slots_per_thread);
		replace(&slots[roll(&dice) % reach], &dice);
		if (roll(&dice) % 50000 == 0)
			beside_the_heap(&dice);
		if (step % 5000 == 0 && getenv("PAUSE_US"))
			usleep((useconds_t)atol(getenv("PAUSE_US")));
		if (step == 10000 && !number) {
			heapscribe_mark("early");
			spike();
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc >= 5);
	seed = atol(argv[1]);
	steps = atol(argv[2]);
	long threads = atol(argv[3]);
	slots_per_thread = atol(argv[4]);
	CHECK(threads >= 1 && threads <= MOST_THREADS && slots_per_thread >= 20);

	size_t bytes = (size_t)(threads * slots_per_thread) * sizeof(struct slot);
	int fd = argc > 5 ? open(argv[5], O_RDWR | O_CREAT | O_TRUNC, 0600) : -1;
	CHECK(argc == 5 || ftruncate(fd, (off_t)bytes) == 0);
	all_slots = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
	                 argc > 5 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
	CHECK(all_slots != MAP_FAILED);

	pthread_t others[MOST_THREADS];
	for (long i = 1; i < threads; i++)
		others[i] = start_thread(work, (void *)i, 0);
	work(NULL);
	for (long i = 1; i < threads; i++)
		join_thread(others[i]);
	heapscribe_mark("late");
	return 0;
}

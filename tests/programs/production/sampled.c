/* Programs whose true figures the tests of sampling know. */
#include "../library/guest.h"

enum {
	ROUNDS = 200,
	WORKERS = 4,
	DRAWS = 3000,
};

/* Each keeps the blocks of every other round. */
#define SIZE_CLASS(name, count, size)               \
	NOINLINE void name(int round)               \
	{                                           \
		for (int i = 0; i < (count); i++) { \
			void *block = malloc(size); \
			if (round % 2)              \
				free(block);        \
		}                                   \
	}

SIZE_CLASS(small, 2000, 40)
SIZE_CLASS(middling, 4, 20000)
SIZE_CLASS(large, 1, 100000)
SIZE_CLASS(huge, 1, 2000000)

NOINLINE void *regrown(void *block, size_t size)
{
	return realloc(block, size);
}

static void sizes(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		small(round);
		middling(round);
		large(round);
		huge(round);
		regrown(regrown(regrown(malloc(10), 5000), 60000), 30000);
	}
}

/* Sampled and unsampled blocks turn into each other, in every way that realloc has. */
static void *resize_and_free(void *unused)
{
	void *blocks[64] = { 0 };
	unsigned dice = 1;
	for (int i = 0; i < 50000; i++) {
		dice = dice * 1664525u + 1013904223u;
		void **block = &blocks[dice >> 26];
		size_t size = (dice >> 8) % 3000;
		if (size < 30)
			CHECK(!regrown(*block, (size_t)1 << 62));
		else
			*block = regrown(*block, size < 100 && *block ? 0 : size);
	}
	for (size_t i = 0; i < COUNT_OF(blocks); i++)
		free(blocks[i]);
	return unused;
}

static void in_threads(void *(*work)(void *))
{
	pthread_t threads[WORKERS];
	for (int i = 0; i < WORKERS; i++)
		threads[i] = start_thread(work, NULL, 0);
	for (int i = 0; i < WORKERS; i++)
		join_thread(threads[i]);
}

static void resizes(void)
{
	in_threads(resize_and_free);
}

/* The sizes tell which blocks were drawn. */
static void *draw(void *unused)
{
	for (size_t size = 1001; size <= 1000 + DRAWS; size++)
		free(malloc(size));
	return unused;
}

static void threads(void)
{
	in_threads(draw);
}

static void children(void)
{
	free(malloc(1));
	for (int i = 1; i < WORKERS; i++) {
		pid_t child = fork();
		if (child == 0)
			break;
		await_success(child);
	}
	draw(NULL);
}

static void alone(void)
{
	draw(NULL);
}

SCENARIO_MAIN(SCENARIO(sizes), SCENARIO(resizes), SCENARIO(threads), SCENARIO(children),
              SCENARIO(alone))

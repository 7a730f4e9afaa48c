/*
 * Allocates through 8,192 paths, more than once and out of order. A block's size spells its path.
 */
#include "guest.h"

enum {
	STEPS = 13,
	PATHS = 1 << STEPS
};

static void step(unsigned path, int steps_left);

NOINLINE void zero(unsigned path, int steps_left)
{
	step(path, steps_left);
}

NOINLINE void one(unsigned path, int steps_left)
{
	step(path, steps_left);
}

NOINLINE static void step(unsigned path, int steps_left)
{
	if (steps_left == 0)
		free(malloc(path));
	else
		(path >> (steps_left - 1) & 1 ? one : zero)(path, steps_left - 1);
}

static void *take_every_path(void *stride)
{
	for (unsigned i = 0; i < 3 * PATHS; i++)
		step(i * (unsigned)(long)stride % PATHS, STEPS);
	return NULL;
}

int main(void)
{
	pthread_t first = start_thread(take_every_path, (void *)1, 0);
	pthread_t second = start_thread(take_every_path, (void *)2731, 0);
	join_thread(first);
	join_thread(second);
	return 0;
}

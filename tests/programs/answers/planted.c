/*
 * A service made from a seed: caches, sawteeth, churn and recursion, and if asked for, one leak in
 * the function that it prints. Its steps keep to the clock, so load changes little of its shape.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	STEPS = 1500,
	STEP_NS = 1000 * 1000,
	PARTS = 8,
	SLOTS = 8 * STEPS,
};

enum habit {
	FILLS_ONCE,
	FILLS_ON_MISSES,
	IS_FLUSHED,
	CHURNS,
	WAVERS,
	HABITS,
};

static struct part {
	enum habit habit;
	size_t bytes, capacity, per_step, count;
	int depth;
	void *slots[SLOTS];
} parts[PARTS];

static void *leaked[STEPS];

static size_t between(size_t least, size_t most)
{
	return least + (size_t)random() % (most - least + 1);
}

#define TAKER(number)                                            \
	__attribute__((noipa)) void *take_##number(size_t bytes) \
	{                                                        \
		void *volatile block = malloc(bytes);            \
		return block;                                    \
	}
#define ALL(EACH) EACH(0) EACH(1) EACH(2) EACH(3) EACH(4) EACH(5) EACH(6) EACH(7) EACH(8)
ALL(TAKER)

static void *(*const takers[])(size_t) = { take_0, take_1, take_2, take_3, take_4,
	                                   take_5, take_6, take_7, take_8 };

/* Each of the 2^depth ways down is a stack of its own. */
__attribute__((noipa)) static void *descend(size_t taker, int depth, size_t bytes)
{
	void *volatile block;
	if (!depth)
		block = takers[taker](bytes);
	else if (random() % 2)
		block = descend(taker, depth - 1, bytes);
	else
		block = descend(taker, depth - 1, bytes + 1);
	return block;
}

static void work(struct part *part)
{
	const size_t taker = (size_t)(part - parts);
	size_t slot = part->count++ % part->capacity;
	if (part->habit == FILLS_ON_MISSES || part->habit == WAVERS)
		slot = between(0, part->capacity - 1);
	if (part->habit == FILLS_ON_MISSES && part->slots[slot])
		return;
	for (size_t i = 0; part->habit == IS_FLUSHED && !slot && i < part->capacity; i++) {
		free(part->slots[i]);
		part->slots[i] = NULL;
	}
	free(part->slots[slot]);
	part->slots[slot] = descend(taker, part->depth,
	                            part->habit == WAVERS ? between(1, part->bytes) : part->bytes);
}

static void plan(struct part *part)
{
	part->habit = (enum habit)between(0, HABITS - 1);
	part->bytes = between(100, 8000);
	part->per_step = between(1, 4);
	part->depth = (int)between(0, 8);
	const size_t percent[HABITS] = {
		[FILLS_ONCE] = between(2, 70), [FILLS_ON_MISSES] = between(2, 40),
		[IS_FLUSHED] = between(2, 30), [CHURNS] = 1,
		[WAVERS] = between(1, 10),
	};
	part->capacity = STEPS * part->per_step * percent[part->habit] / 100;
}

int main(int argc, char **argv)
{
	srandom((unsigned)atoi(argv[1]));
	for (size_t i = 0; i < PARTS; i++)
		plan(&parts[i]);
	/* The leak may share its function with any of the others. */
	const size_t leaker = random() % 3 ? PARTS : between(0, PARTS - 1);
	const size_t leak_bytes = between(200, 2000), leak_depth = between(0, 12);
	const long drain_ms = random() % 2 ? (long)between(1, 400) : 0;
	printf("take_%zu\n", leaker);

	struct timespec due;
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (size_t step = 0; step < STEPS; step++) {
		for (size_t i = 0; i < PARTS; i++) {
			for (size_t k = 0; k < parts[i].per_step; k++)
				work(&parts[i]);
		}
		if (argc > 2)
			leaked[step] = descend(leaker, (int)leak_depth, leak_bytes);
		due.tv_sec += (due.tv_nsec += STEP_NS) / 1000000000;
		due.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}

	for (size_t i = 0; drain_ms && i < SLOTS; i++) {
		for (size_t k = 0; k < PARTS; k++)
			free(parts[k].slots[i]);
		free(i < STEPS ? leaked[i] : NULL);
	}
	nanosleep(&(struct timespec){ .tv_nsec = drain_ms * 1000000 }, NULL);
}

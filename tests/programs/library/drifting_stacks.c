/*
 * Allocates through a deep path of frames of every kind, and changes a few of its inner steps
 * between allocations. So most stacks are new and share their outer words with an older one, and
 * some come again in the same order, with other frames further out.
 */
#include <alloca.h>

#include "guest.h"

enum {
	MAX_STEPS = 24,
	ROUNDS = 6000,
	KINDS = 6,
};

static unsigned char path[MAX_STEPS];
static int steps;
static unsigned dice = 1;
static void *volatile escaped;

static unsigned roll(unsigned sides)
{
	dice = dice * 1664525u + 1013904223u;
	return (dice >> 8) % sides;
}

NOINLINE static void step(int at);

/* The store keeps each of these frames, by following the call. */
#define GO_ON(at, address) (escaped = (address), step((at) + 1), escaped = NULL)

NOINLINE static void plain(int at)
{
	GO_ON(at, NULL);
}

NOINLINE static void twin(int at)
{
	GO_ON(at, path);
}

/* It leaves the frames of earlier calls lying in it. */
NOINLINE static void large(int at)
{
	char room[200];
	GO_ON(at, room);
}

/* Its size changes from call to call, and only the saved frame pointer tells. */
NOINLINE static void elastic(int at)
{
	GO_ON(at, alloca(16 + 16 * roll(4)));
}

NOINLINE static void realigned(int at)
{
	_Alignas(64) char room[64];
	escaped = alloca(16 + (unsigned)at);
	GO_ON(at, room);
}

/* It needs so many registers that it saves the frame pointer of a frame further out. */
NOINLINE static void crowded(int at)
{
	unsigned a = roll(9), b = roll(9), c = roll(9), d = roll(9), e = roll(9), f = roll(9);
	__asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
	GO_ON(at, NULL);
	__asm__ volatile("" : : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f));
}

NOINLINE static void step(int at)
{
	static void (*const kinds[KINDS])(
		int) = { plain, twin, large, elastic, realigned, crowded };
	if (at >= steps) {
		free(escaped = malloc(1));
		free(escaped = calloc(1, 1));
		return;
	}
	kinds[path[at]](at);
	/* Again from here, with the frames further out as they are. */
	if (steps - at <= 4 && roll(3) == 0) {
		path[at] = (unsigned char)roll(KINDS);
		kinds[path[at]](at);
	}
	escaped = NULL;
}

int main(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		steps = MAX_STEPS - (int)roll(3);
		path[roll(MAX_STEPS)] = (unsigned char)roll(KINDS);
		step(0);
	}
	return 0;
}

/* endure EVENTS: that many calls of malloc and free, around a heap of 100,000 blocks. */
#include <stdio.h>
#include <stdlib.h>

enum {
	LIVE_BLOCKS = 100000,
	YOUNG_BLOCKS = 100,
};

static void *volatile live[LIVE_BLOCKS];

int main(int argc, char **argv)
{
	long events = argc == 2 ? atol(argv[1]) : 0;
	if (events < LIVE_BLOCKS) {
		fputs("usage: endure EVENTS, of which there are at least 100000\n", stderr);
		return 2;
	}

	for (int i = 0; i < LIVE_BLOCKS; i++)
		live[i] = malloc(16 + i % 16 * 16);
	/* As in real programs, most blocks die young. One free in eight takes any block. */
	unsigned long random = 1;
	for (events -= LIVE_BLOCKS; events > 0; events -= 2) {
		random = random * 6364136223846793005u + 1442695040888963407u;
		unsigned long slot = (random >> 32) % (random >> 61 ? YOUNG_BLOCKS : LIVE_BLOCKS);
		free(live[slot]);
		live[slot] = malloc(16 + slot % 16 * 16);
	}
	return 0;
}

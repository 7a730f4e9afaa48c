/* Has 64 MiB in large blocks, frees them below one that stays, and prints its RSS in MiB. */
#include <heapscribe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *volatile blocks[129];

int main(void)
{
	blocks[0] = malloc(1 << 20);
	free(blocks[0]);
	for (int i = 0; i < 129; i++)
		blocks[i] = memset(malloc(512 << 10), 1, 512 << 10);
	for (int i = 0; i < 128; i++)
		free(blocks[i]);
	heapscribe_mark("idle");

	long pages = 0;
	FILE *file = fopen("/proc/self/statm", "r");
	if (fscanf(file, "%*d %ld", &pages) == 1)
		printf("rss %ld MB\n", pages / 256);
}

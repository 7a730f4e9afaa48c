/* Frees the second of several equal blocks twice, for which glibc aborts it. */
#include <stdlib.h>

static void *volatile blocks[4];

int main(void)
{
	for (int i = 0; i < 4; i++)
		blocks[i] = malloc(24);
	free(blocks[1]);
	free(blocks[1]); /* NOLINT(clang-analyzer-unix.Malloc) */
	return 0;
}

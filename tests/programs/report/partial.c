/* Many equal blocks, for sampling; with an argument, a pause that hides an address's reuse. */
#include <heapscribe.h>
#include <stdlib.h>

static void *volatile block;

int main(int argc, char **argv)
{
	(void)argv;
	if (argc == 1) {
		for (int i = 0; i < 100000; i++)
			block = malloc(100);
		return 0;
	}

	free(block = malloc(64));
	heapscribe_pause();
	block = malloc(64);
	heapscribe_resume();
	free(block);
	return 0;
}

/* Grows in a pool, or with "rss" in pages that it takes past every hook. */
#include <heapscribe.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static char space[1000];

__attribute__((noipa)) static void take_from_pool(int i)
{
	heapscribe_pool_alloc(space, space + i, 4096);
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < 300; i++) {
		void *volatile block = malloc(100);
		if (argc > 1)
			syscall(SYS_mmap, NULL, 256 << 10, PROT_READ | PROT_WRITE,
			        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
		else
			take_from_pool(i);
		usleep(4000);
		free(block);
	}
}

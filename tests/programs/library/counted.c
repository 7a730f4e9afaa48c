/* counted FILE THREADS: allocates until killed. Each thread counts in its own word of FILE. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "guest.h"

NOINLINE void *counted_allocation(void *block, size_t size)
{
	return block ? realloc(block, size) : malloc(size);
}

static void *allocate_for_ever(void *counter)
{
	void *live[64] = { 0 };
	for (unsigned dice = 1;; dice = dice * 1664525u + 1013904223u) {
		void **slot = &live[dice >> 26];
		if (dice >> 24 & 3) {
			free(*slot);
			*slot = NULL;
		}
		CHECK((*slot = counted_allocation(*slot, 1 + (dice >> 8) % 2000)));
		++*(volatile uint64_t *)counter;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	uint64_t *counters =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
	CHECK(counters != MAP_FAILED);
	for (int i = 1; i < atoi(argv[2]); i++)
		start_thread(allocate_for_ever, &counters[i], 0);
	allocate_for_ever(&counters[0]);
}

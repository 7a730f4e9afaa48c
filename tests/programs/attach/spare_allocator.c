/*
 * Carries what link-time optimisation leaves of a mimalloc, beside glibc's allocator.
 * Arguments: the blocks to take from that, and then from glibc. A forked child takes one more.
 */
#include <sys/mman.h>

#include "../library/guest.h"

ALLOCATING_FUNCTION(with_glibc)

static __thread char *volatile latest;

NOINLINE void *_mi_malloc_generic(size_t size)
{
	static char space[4096] __attribute__((aligned(4096)));
	pthread_key_t key;
	CHECK(pthread_key_create(&key, NULL) == 0 && madvise(space, size, MADV_NORMAL) == 0);
	return space;
}

NOINLINE void mi_free(void *block)
{
	CHECK(block == latest);
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	for (long i = atol(argv[1]); i > 0; i--)
		mi_free(latest = _mi_malloc_generic((size_t)i));
	with_glibc(atol(argv[2]));
	if (fork() == 0) {
		with_glibc(1);
		return 0;
	}
	CHECK(wait(NULL) > 0);
	return 0;
}

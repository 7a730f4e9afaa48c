/* Allocates and frees along random paths of calls, through wrappers too. The argument is the seed.
 */
#include <stdlib.h>
#include <string.h>

enum {
	SLOTS = 64
};

static void *slots[SLOTS];
static unsigned seed;

static unsigned below(unsigned limit)
{
	return (unsigned)rand_r(&seed) % limit;
}

static __attribute__((noinline)) void *xmalloc(size_t size)
{
	return malloc(size);
}

static inline __attribute__((always_inline)) void *take_inline(size_t size)
{
	return below(2) ? xmalloc(size) : calloc(1, size);
}

static __attribute__((noinline)) void *take_own(size_t size)
{
	return below(2) ? take_inline(size) : strdup("some words");
}

static void *descend(unsigned depth);

static __attribute__((noinline)) void *detour(unsigned depth)
{
	return below(3) ? descend(depth) : take_inline(1 + below(9000));
}

static __attribute__((noinline)) void *descend(unsigned depth)
{
	if (!depth)
		return below(2) ? take_own(1 + below(500)) : xmalloc(1 + below(70));
	return below(2) ? descend(depth - 1) : detour(depth - 1);
}

int main(int argc, char **argv)
{
	seed = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
	for (unsigned steps = argc > 1 ? 50 + below(400) : 0; steps; steps--) {
		void **slot = &slots[below(SLOTS)];
		free(*slot);
		*slot = below(4) ? descend(below(7)) : NULL;
	}
	return 0;
}

/* Two pools, one inside a block of the other, inside one block of the heap. */
#include <heapscribe.h>

#include "../library/guest.h"

static int outer, inner;

NOINLINE char *take_slab(void)
{
	return malloc(1 << 20);
}

NOINLINE void take_outer(char *block)
{
	heapscribe_pool_alloc(&outer, block, 4096);
}

NOINLINE void take_inner(char *block)
{
	heapscribe_pool_alloc(&inner, block, 32);
}

static void *give_back_inner(void *slab)
{
	for (size_t i = 0; i < 40; i++)
		heapscribe_pool_free(&inner, (char *)slab + 32 * i);
	return NULL;
}

int main(void)
{
	char *slab = take_slab();
	take_outer(slab);
	for (size_t i = 0; i < 100; i++)
		take_inner(slab + 32 * i);
	join_thread(start_thread(give_back_inner, slab, 0));

	take_inner(NULL);
	heapscribe_pool_free(&inner, NULL);
	heapscribe_pool_free(&outer, slab + 32 * 50);
	return 0;
}

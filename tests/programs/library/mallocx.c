/* jemalloc's own interface, mixed with the standard one. */
#include <jemalloc/jemalloc.h>

#include "guest.h"

NOINLINE void *use_mallocx(size_t size)
{
	return mallocx(size, MALLOCX_ZERO);
}

NOINLINE void *use_rallocx(void *block)
{
	return rallocx(block, 5000, 0);
}

NOINLINE void *use_malloc(void)
{
	return malloc(70);
}

int main(void)
{
	dallocx(use_mallocx(100), 0);
	sdallocx(use_mallocx(200), 200, 0);
	free(use_mallocx(300));
	dallocx(use_malloc(), 0);
	CHECK(use_rallocx(use_mallocx(400)));

	void *block = use_mallocx(500);
	CHECK(xallocx(block, 510, 0, 0) >= 510);
	dallocx(block, 0);
	return 0;
}

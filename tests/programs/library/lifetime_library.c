/* Its constructor runs before a preload's, and its destructor after. */
#include "guest.h"

ALLOCATING_FUNCTION(in_library_destructor)

static void *block;

__attribute__((constructor)) NOINLINE void in_library_constructor(void)
{
	block = malloc(123);
}

__attribute__((destructor)) static void finish(void)
{
	free(block);
	in_library_destructor(2);
}

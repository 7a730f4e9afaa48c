/* Built with -DNAME=... and -DSIZE=..., so that two builds have the same layout. */
#include <stdlib.h>

#ifndef SIZE
#define SIZE 1
#endif

__attribute__((noinline)) static void *NAME(void)
{
	return malloc(SIZE);
}

const char label[] = "a label to change";

void *enter(void)
{
	return NAME();
}

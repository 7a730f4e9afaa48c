/* Leaks in a library that is loaded through a link. */
#include <stdlib.h>
static void *volatile sink;
void lib_leak(void)
{
	sink = malloc(1);
	sink = 0;
}

/* Built several times, with NAME and FRAME_BYTES: the same code at the same offsets each time. */
#include <stdlib.h>

#ifndef FRAME_BYTES
#define FRAME_BYTES 256
#endif

__attribute__((noinline)) void *NAME(size_t size)
{
	volatile char frame[FRAME_BYTES];
	frame[0] = 0;
	return malloc(size + frame[0]);
}

void *plugin_allocate(size_t size)
{
	return NAME(size);
}

/* Native code for scripts to call through ctypes, which lets go of the GIL meanwhile. */
#include <stdlib.h>

void call_back(void (*callback)(void))
{
	callback();
}

void allocate_once(size_t size)
{
	free(malloc(size));
}

void *make_buffer(size_t size)
{
	return malloc(size);
}

_Noreturn void allocate_for_ever(void)
{
	for (;;)
		allocate_once(100);
}

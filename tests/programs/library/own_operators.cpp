// A plugin with an operator new of its own, which counts its calls.
#include <new>

#include "guest.h"

static int news, deletes;

NOINLINE void *operator new(size_t size)
{
	news++;
	return malloc(size);
}

NOINLINE void operator delete(void *block) noexcept
{
	deletes++;
	free(block);
}

extern "C" NOINLINE void use_operators()
{
	for (int i = 0; i < 10; i++)
		operator delete(operator new(100));
	printf("%d new, %d delete\n", news, deletes);
}

/* Allocates through an inlined, a static and a global function. Tests find lines by their marks. */
#include <stdlib.h>

#define TEN(code) code code code code code code code code code code

void *kept[4]; /* line: kept */

static inline __attribute__((always_inline)) void *inlined(size_t size)
{
	return malloc(size); /* line: inlined */
}

static __attribute__((noinline)) void hidden(size_t size)
{
	static void *volatile last; /* line: last */
	last = inlined(size);       /* line: hidden */
	kept[0] = last;
}

__attribute__((noinline)) void visible(size_t size)
{
	hidden(size); /* line: visible */
	kept[1] = kept[0];
}

#ifdef WITH_DEAD_CODE
/* For --gc-sections to discard. At address 0, where that leaves it, it would cover real code. */
void never_called(size_t size)
{
	TEN(TEN(TEN(kept[2] = inlined(size);)))
}
#endif

int main(int argc, char **argv)
{
	(void)argv;
	visible(1233 + (size_t)argc); /* line: main */
	return kept[1] == NULL;
}

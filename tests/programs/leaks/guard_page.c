/* With an argument, a live block's first page has no access. */
#include <stdlib.h>
#include <sys/mman.h>
void **fiber_stack; /* a global that points to the block's start */
int main(int argc, char **argv)
{
	fiber_stack = aligned_alloc(4096, 16384);
	fiber_stack[1000] = malloc(55);
	fiber_stack[1] = malloc(66);
	if (argc > 1)
		mprotect(fiber_stack, 4096, PROT_NONE);
	return 0;
}

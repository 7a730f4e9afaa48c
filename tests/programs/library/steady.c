/* steady COUNT [DEPTH]: allocates COUNT blocks in work(), DEPTH calls down, and prints "done". */
#include "guest.h"

ALLOCATING_FUNCTION(work)

NOINLINE void descend(long count, long depth)
{
	if (depth > 1)
		descend(count, depth - 1);
	else
		work(count);
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	descend(atol(argv[1]), argc > 2 ? atol(argv[2]) : 1);
	puts("done");
	return 0;
}

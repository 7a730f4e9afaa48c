// One block from an inlined call, and one from a template.
#include <cstdlib>

static void *volatile kept;

__attribute__((always_inline)) static inline void inner()
{
	kept = malloc(100000);
}

__attribute__((noinline)) void outer()
{
	inner();
}

template <typename Size> __attribute__((noinline)) void pick(Size size)
{
	kept = malloc(size);
}

int main(int argc, char **)
{
	outer();
	pick(argc * 50000);
}

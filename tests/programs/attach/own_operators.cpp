// An allocator of no known make, whose plain operators do not go through its malloc and free.
#include <cstddef>

alignas(4096) static char arena[1 << 20];
static volatile size_t used_bytes, released_blocks;

__attribute__((noinline)) static void *take(size_t alignment, size_t size)
{
	size_t start = (used_bytes + alignment) & -alignment;
	used_bytes = start + size;
	return arena + start;
}

extern "C" void *malloc(size_t size)
{
	return take(16, size);
}

extern "C" void *aligned_alloc(size_t alignment, size_t size)
{
	return take(alignment, size);
}

extern "C" void *calloc(size_t count, size_t size)
{
	return take(16, count * size);
}

extern "C" void free(void *)
{
	released_blocks = released_blocks + 1;
}

void *operator new(size_t size)
{
	return take(16, size);
}

void operator delete(void *) noexcept
{
	released_blocks = released_blocks + 1;
}

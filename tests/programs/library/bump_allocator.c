/* An allocator that never reuses memory and takes no lock, so even a signal handler may call it. */
#include <stddef.h>
#include <string.h>

static _Alignas(16) char arena[256 << 20];
static size_t used_bytes;

void *malloc(size_t size)
{
	size_t rounded = (size + 31) & ~(size_t)15;
	size_t start = __atomic_fetch_add(&used_bytes, rounded, __ATOMIC_RELAXED);
	if (size > sizeof arena || start + rounded > sizeof arena)
		return NULL;
	*(size_t *)(arena + start) = size;
	return arena + start + 16;
}

void free(void *block)
{
	(void)block;
}

void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
	void *block = malloc(size);
	size_t old_size = old ? ((size_t *)old)[-2] : 0;
	if (block && old)
		memcpy(block, old, old_size < size ? old_size : size);
	return block;
}

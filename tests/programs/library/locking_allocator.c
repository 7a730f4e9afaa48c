/*
 * An allocator that sets itself up under its lock, as jemalloc does. FIRST_CALL chooses which of
 * the tracer's hooks it reaches first. Anything there that allocates waits for ever.
 */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef FIRST_CALL
#define FIRST_CALL 0
#endif

enum {
	ARENA_BYTES = 64 << 20,
	HEADER_BYTES = 16
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *next_block;

static void set_up(void)
{
	(void)(FIRST_CALL);
	next_block =
		mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *take(size_t size)
{
	pthread_mutex_lock(&lock);
	if (!next_block)
		set_up();
	char *block = next_block + HEADER_BYTES;
	next_block = block + ((size + 15) & ~(size_t)15);
	pthread_mutex_unlock(&lock);
	((size_t *)block)[-1] = size;
	return block;
}

void *malloc(size_t size)
{
	return take(size);
}

void *calloc(size_t count, size_t size)
{
	return take(count * size);
}

void *realloc(void *old, size_t size)
{
	size_t old_size = old ? ((size_t *)old)[-1] : 0;
	void *block = take(size);
	return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

void free(void *block)
{
	(void)block;
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

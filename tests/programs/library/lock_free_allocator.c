/*
 * An allocator that a signal handler may enter or jump out of at any instruction, which at worst
 * leaks a block. Unlike bump_allocator.c it uses memory again, so it lasts through long runs.
 */
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

enum {
	ARENA_BYTES = 512 << 20,
	SMALLEST_CLASS = 4,
	CLASS_COUNT = 26
};

struct header {
	_Alignas(16) _Atomic uint32_t next_offset;
	uint32_t size_class; /* The block has 2 to this power bytes. */
};

/* If the program sets this, malloc, realloc and free call it before and after its work. */
void (*volatile inside_allocator)(void);

static _Alignas(16) char arena[ARENA_BYTES];
/* Offset 0 ends a list, so no block is there. */
static _Atomic size_t used_bytes = sizeof(struct header);
/* The first block's offset, below a count of changes that tells an old head from a new one. */
static _Atomic uint64_t free_lists[CLASS_COUNT];

static uint64_t new_head(uint64_t old_head, uint32_t offset)
{
	return ((old_head >> 32) + 1) << 32 | offset;
}

static void *take(size_t size)
{
	uint32_t size_class = SMALLEST_CLASS;
	while (((size_t)1 << size_class) < size)
		if (++size_class == CLASS_COUNT)
			return NULL;

	for (uint64_t head = free_lists[size_class]; (uint32_t)head;) {
		struct header *header = (struct header *)(arena + (uint32_t)head);
		if (atomic_compare_exchange_weak(&free_lists[size_class], &head,
		                                 new_head(head, header->next_offset)))
			return header + 1;
	}

	size_t bytes = sizeof(struct header) + ((size_t)1 << size_class);
	size_t offset = atomic_fetch_add(&used_bytes, bytes);
	if (offset + bytes > ARENA_BYTES)
		return NULL;
	struct header *header = (struct header *)(arena + offset);
	header->size_class = size_class;
	return header + 1;
}

static void give_back(void *block)
{
	struct header *header = (struct header *)block - 1;
	_Atomic uint64_t *list = &free_lists[header->size_class];
	uint64_t head = *list;
	do
		atomic_store_explicit(&header->next_offset, (uint32_t)head, memory_order_relaxed);
	while (!atomic_compare_exchange_weak(list, &head, new_head(head, (char *)header - arena)));
}

static void call_program(void)
{
	void (*function)(void) = inside_allocator;
	if (function)
		function();
}

void *malloc(size_t size)
{
	call_program();
	void *block = take(size);
	call_program();
	return block;
}

void *calloc(size_t count, size_t size)
{
	void *block = take(count * size);
	return block ? memset(block, 0, count * size) : NULL;
}

void *realloc(void *old, size_t size)
{
	call_program();
	void *block = take(size);
	if (block && old) {
		size_t old_size = (size_t)1 << ((struct header *)old - 1)->size_class;
		memcpy(block, old, old_size < size ? old_size : size);
		give_back(old);
	}
	call_program();
	return block;
}

void free(void *block)
{
	call_program();
	if (block)
		give_back(block);
	call_program();
}

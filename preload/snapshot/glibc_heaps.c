#include "preload/snapshot/glibc_heaps.h"

#include <string.h>

#include "preload/base/libc.h"

/*
 * A heap is aligned to its limit: 64 MiB, or four huge pages if glibc.malloc.hugetlb asks for them.
 * None is smaller than this.
 */
#define LEAST_HEAP_ALIGNMENT (256 * HS_KIB)

/* What starts each heap of an arena other than the main one. */
struct glibc_heap {
	uint64_t arena; /* It follows this header, in the arena's first heap. */
	uint64_t previous;
	uint64_t size;
	uint64_t accessible_bytes;
};

/* What precedes each block. */
struct chunk {
	uint64_t previous_size;
	uint64_t size_and_flags;
};

enum {
	CHUNK_FLAG_BITS = 15,
	/* The other flags are for a block that is mapped alone, or in another arena. */
	PREVIOUS_IS_IN_USE = 1,
};

/* The main arena maps no less than this at a time. */
#define LEAST_MAPPED_REGION_BYTES HS_MIB

static void write_heap(struct hs_heap_finder *finder, uint64_t start, uint64_t end)
{
	hs_write_region(finder->writer, (struct hs_region){ .kind = HS_REGION_ALLOCATOR,
	                                                    .start = start,
	                                                    .size = end - start });
}

static bool is_heap(const struct hs_heap_finder *finder, const struct glibc_heap *heap,
                    uint64_t address)
{
	uint64_t first_heap = hs_align_down(heap->arena, LEAST_HEAP_ALIGNMENT);
	/*
	 * A heap is no larger than its alignment, which is at most the lowest bit of its address.
	 */
	if (heap->arena - first_heap < sizeof(*heap) ||
	    heap->arena - first_heap > 4 * sizeof(*heap) || !heap->size ||
	    heap->size % HS_PAGE_BYTES || heap->size > heap->accessible_bytes ||
	    heap->accessible_bytes > (address & -address))
		return false;
	if (!heap->previous)
		return first_heap == address;

	struct glibc_heap previous;
	const struct hs_address_range header = { heap->previous, sizeof(previous) };
	return heap->previous % LEAST_HEAP_ALIGNMENT == 0 &&
	       hs_memory_copy(finder->reader, &previous, header) == header.size &&
	       previous.arena == heap->arena;
}

static void find_thread_heaps(struct hs_heap_finder *finder, struct hs_address_range source,
                              const char *copy)
{
	for (uint64_t address = hs_align_up(source.start, LEAST_HEAP_ALIGNMENT);
	     hs_range_holds(source, address + sizeof(struct glibc_heap) - 1);
	     address += LEAST_HEAP_ALIGNMENT) {
		struct glibc_heap heap;
		memcpy(&heap, copy + (address - source.start), sizeof(heap));
		if (is_heap(finder, &heap, address))
			write_heap(finder, address, address + heap.accessible_bytes);
	}
}

void hs_heaps_end_area(struct hs_heap_finder *finder)
{
	if (finder->chain.size >= LEAST_MAPPED_REGION_BYTES)
		write_heap(finder, finder->chain.start, finder->chain.start + finder->chain.size);
	finder->chain = (struct hs_address_range){ 0 };
	finder->next_chunk = 0;
}

/* Says whether the chunk at `address` starts a chain, or goes on with the one there is. */
static bool take_chunk(struct hs_heap_finder *finder, struct chunk chunk, uint64_t address,
                       uint64_t area_end)
{
	uint64_t flags = chunk.size_and_flags & CHUNK_FLAG_BITS,
		 size = chunk.size_and_flags - flags;
	if (flags & ~PREVIOUS_IS_IN_USE || !size || size > area_end - address ||
	    (!finder->next_chunk && (chunk.previous_size || !flags)))
		return false;

	if (!finder->next_chunk)
		finder->chain.start = address;
	finder->next_chunk = address + size;
	if (finder->next_chunk % HS_PAGE_BYTES == 0)
		finder->chain.size = finder->next_chunk - finder->chain.start;
	return true;
}

/*
 * Where it cannot or may not move the break, the main arena maps regions that have no header. Such
 * a one is a chain of chunks, each after the other, from the start of a page to the end of one.
 */
static void find_main_regions(struct hs_heap_finder *finder, struct hs_address_range source,
                              const char *copy, uint64_t area_end)
{
	if (finder->next_chunk < source.start)
		hs_heaps_end_area(finder);

	for (uint64_t address = finder->next_chunk ? finder->next_chunk
	                                           : hs_align_up(source.start, HS_PAGE_BYTES);
	     hs_range_holds(source, address + sizeof(struct chunk) - 1);) {
		struct chunk chunk;
		memcpy(&chunk, copy + (address - source.start), sizeof(chunk));
		if (take_chunk(finder, chunk, address, area_end)) {
			address = finder->next_chunk;
		} else {
			hs_heaps_end_area(finder);
			address = hs_align_up(address + 1, HS_PAGE_BYTES);
		}
	}
}

void hs_heaps_find(struct hs_heap_finder *finder, const struct hs_searched_area *area,
                   struct hs_address_range source, const void *copy)
{
	if (area->is_break || area->is_first_stack || area->is_shared)
		return;
	find_thread_heaps(finder, source, copy);
	find_main_regions(finder, source, copy, area->range.start + area->range.size);
}

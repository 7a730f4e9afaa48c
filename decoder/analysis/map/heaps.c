/* decoder/analysis/map/heaps.c: tells from a block's address which of glibc's heaps it is in. */
#include "decoder/analysis/map/state.h"

enum {
	/* The main heap grows without gaps, but a sampled trace sees few of its steps. */
	MAIN_HEAP_REACH_SHIFT = 36,
	/* glibc's threshold for mapping a block alone, unless the program lowers it. */
	USUAL_MAPPED_BYTES = 128 * 1024 - HS_GLIBC_LEAST_CHUNK_BYTES,
	LEAST_MAPPED_BYTES = 32 * 1024,
	/*
	 * Where blocks begin at the latest in an arena's heap, and in those that it adds when full.
	 */
	FIRST_HEAP_FIRST_BLOCK = 4096,
	LATER_HEAP_FIRST_BLOCK = 64,
};

static bool is_in_main_heap(const struct hs_space *space, uint64_t address)
{
	const struct hs_map_area *heap = &space->main_heap;
	return heap->start && address >= heap->start &&
	       address < heap->end + ((uint64_t)1 << MAIN_HEAP_REACH_SHIFT);
}

static struct hs_map_area *arena_at(const struct hs_space *space, uint64_t address)
{
	const uint64_t *index = hs_hash_map_find(&space->arena_by_start,
	                                         hs_align_down(address, HS_GLIBC_ARENA_BYTES));
	return index ? &space->arenas.items[*index] : NULL;
}

/* A mapped block lies just after its header, or at a power of two if it is aligned. */
static bool looks_mapped(const struct hs_space *space, uint64_t address, uint64_t size)
{
	uint64_t in_page = address & (hs_space_page_bytes(space) - 1);
	if (size >= USUAL_MAPPED_BYTES)
		return !(in_page & (in_page - 1));
	return size >= LEAST_MAPPED_BYTES && in_page == HS_GLIBC_MAPPED_HEADER_BYTES;
}

/* The first thread has the main arena, whose mapped regions can lie across an aligned address. */
static bool may_start_an_arena(const struct hs_replay *replay)
{
	return replay->process->origin == HS_ORIGIN_FORK ||
	       replay->thread >= replay->threads.count ||
	       replay->threads.items[replay->thread].tid != replay->process->pid;
}

/* Not every other block is: where the break cannot rise, glibc maps regions for the main arena. */
static bool is_in_arena(const struct hs_space *space, uint64_t address, uint64_t size)
{
	uint64_t offset = address % HS_GLIBC_ARENA_BYTES;
	if (size > HS_GLIBC_ARENA_BYTES - offset || offset <= HS_GLIBC_MAPPED_HEADER_BYTES)
		return false;
	const struct hs_map_area *arena = arena_at(space, address);
	if (offset <= FIRST_HEAP_FIRST_BLOCK && (arena || may_start_an_arena(space->replay)))
		return true;

	/* The heap may be gone since the last survey, and a mapping have taken its place. */
	return arena && arena->end > arena->start &&
	       (address <= arena->end + HS_MIB || !looks_mapped(space, address, size));
}

bool hs_space_maps_alone(const struct hs_space *space, uint64_t address, uint64_t size,
                         struct hs_map_area *mapping)
{
	if (!space->is_glibc || !looks_mapped(space, address, size) ||
	    address < HS_GLIBC_MAPPED_HEADER_BYTES || size > HS_ADDRESS_LIMIT ||
	    is_in_main_heap(space, address) || is_in_arena(space, address, size))
		return false;

	uint64_t chunk = hs_align_up(size + HS_GLIBC_HEADER_BYTES, 16) + HS_GLIBC_HEADER_BYTES;
	*mapping = hs_space_pages_of(space, address - HS_GLIBC_MAPPED_HEADER_BYTES, chunk,
	                             HS_AREA_LARGE_BLOCK);
	return true;
}

/* With an `id`, the heap is a further one of that arena. */
static struct hs_map_area *add_arena(struct hs_space *space, uint64_t address, uint32_t id)
{
	uint64_t start = hs_align_down(address, HS_GLIBC_ARENA_BYTES);
	bool is_new;
	uint64_t *index = hs_hash_map_put(&space->arena_by_start, start, &is_new);
	if (is_new) {
		*index = space->arenas.count;
		hs_vector_push(&space->arenas, { start, start, .kind = HS_AREA_THREAD_ARENA });
	}
	struct hs_map_area *arena = &space->arenas.items[*index];
	if (id && arena->end == start)
		arena->id = id;
	if (!arena->id)
		arena->id = ++space->arena_count;
	return arena;
}

void hs_space_place_block(struct hs_space *space, const struct hs_live_block *block)
{
	struct hs_map_area *heap = &space->main_heap;
	if (!is_in_main_heap(space, block->address)) {
		if (!space->is_glibc || !is_in_arena(space, block->address, block->size))
			return;
		uint32_t *own = hs_vector_at_grown(&space->arena_by_thread, block->thread);
		bool is_later = block->address % HS_GLIBC_ARENA_BYTES <= LATER_HEAP_FIRST_BLOCK;
		heap = add_arena(space, block->address, is_later && !block->inherited ? *own : 0);
		*own = heap->id;
	}
	uint64_t end = hs_space_pages_of(space, block->address, HS_MAX(block->size, 1), 0).end;
	heap->end = HS_MAX(heap->end, end);
}

/* An arena is anonymous memory at an aligned address, and then no access up to its full size. */
void hs_space_measure_arenas(struct hs_space *space)
{
	const hs_area_list *surveyed = &space->surveyed;
	for (size_t i = 0; i + 1 < surveyed->count; i++) {
		const struct hs_map_area *used = &surveyed->items[i], *rest = used + 1;
		uint64_t start = hs_align_down(used->end - 1, HS_GLIBC_ARENA_BYTES);
		const struct hs_mapping *mapping = hs_replay_mapping_from(space->replay, start);
		if (used->kind == HS_AREA_ANONYMOUS && rest->kind == HS_AREA_NO_ACCESS &&
		    used->start <= start && rest->start == used->end &&
		    rest->end == start + HS_GLIBC_ARENA_BYTES &&
		    !(mapping && mapping->address <= start))
			add_arena(space, start, 0);
	}
	hs_vector_for_each(arena, &space->arenas) {
		const struct hs_map_area *area = hs_areas_find(surveyed, arena->start);
		arena->end = area && area->kind == HS_AREA_ANONYMOUS
		                     ? HS_MIN(area->end, arena->start + HS_GLIBC_ARENA_BYTES)
		                     : arena->start;
	}
}

#include "preload/snapshot/regions.h"

#include <gnu/lib-names.h>

#include "preload/base/libc.h"
#include "preload/base/symbols.h"

#define GLIBC_HEAP_BYTES (64 * HS_MIB)

/* What starts each heap of an arena other than the main one. Heaps are aligned to their limit. */
struct glibc_heap {
	uint64_t arena; /* It follows this header, in the arena's first heap. */
	uint64_t previous;
	uint64_t size;
	uint64_t accessible_bytes;
};

static size_t static_tls_bytes;

void hs_regions_start(void)
{
	const struct hs_symbols loader = hs_symbols_of(hs_module_with_soname(LD_SO));
	void (*get_tls_info)(size_t *, size_t *) =
		hs_symbols_address(&loader, "_dl_get_tls_static_info");
	size_t alignment;
	if (get_tls_info)
		get_tls_info(&static_tls_bytes, &alignment);
}

static void write_span(struct hs_snapshot_writer *writer, struct hs_region region, uint64_t start,
                       uint64_t end)
{
	region.start = start;
	region.size = end - start;
	if (start < end)
		hs_write_region(writer, region);
}

static struct hs_region region_of(const struct hs_thread_state *thread, enum hs_region_kind kind)
{
	return (struct hs_region){ kind, .tid = (uint32_t)thread->tid,
		                   .name = hs_text_of(thread->name) };
}

/* Of a fiber's or a handler's stack the extent is not known, so it counts as what it lies in. */
static void write_stack(struct hs_snapshot_writer *writer, const struct hs_areas *areas,
                        const struct hs_thread_state *thread)
{
	const uint64_t sp = thread->registers[HS_REGISTER_SP];
	const struct hs_searched_area *area = hs_areas_find(areas, sp);
	if (!area)
		return;
	bool lies_below_descriptor = thread->tid != hs_sys_getpid() &&
	                             sp < thread->thread_pointer &&
	                             hs_range_holds(area->range, thread->thread_pointer);
	if (!area->is_first_stack && !lies_below_descriptor)
		return;

	const uint64_t bottom = sp - thread->red_zone_bytes;
	write_span(writer, region_of(thread, HS_REGION_DEAD), area->range.start, bottom);
	write_span(writer, region_of(thread, HS_REGION_STACK), bottom,
	           area->is_first_stack ? area->range.start + area->range.size
	                                : thread->thread_pointer);
}

void hs_regions_of_thread(struct hs_snapshot_writer *writer, const struct hs_areas *areas,
                          const struct hs_thread_state *thread)
{
	write_stack(writer, areas, thread);

	const struct hs_range tls = hs_thread_storage(thread->thread_pointer, static_tls_bytes);
	write_span(writer, region_of(thread, HS_REGION_TLS), tls.start, tls.start + tls.size);

	const struct hs_range vectors = thread->vector_registers;
	write_span(writer, region_of(thread, HS_REGION_SAVED_REGISTERS), vectors.start,
	           vectors.start + vectors.size);

	struct hs_region region = region_of(thread, HS_REGION_REGISTER);
	for (region.size = 0; region.size < HS_REGISTER_COUNT; region.size++) {
		region.start = thread->registers[region.size];
		if (hs_areas_find(areas, region.start))
			hs_write_region(writer, region);
	}
}

static bool is_glibc_heap(const struct glibc_heap *heap, uint64_t address)
{
	uint64_t first_heap = hs_align_down(heap->arena, GLIBC_HEAP_BYTES);
	return heap->arena - first_heap >= sizeof(*heap) &&
	       heap->arena - first_heap <= 4 * sizeof(*heap) &&
	       (heap->previous ? heap->previous % GLIBC_HEAP_BYTES == 0 : first_heap == address) &&
	       heap->size && heap->size % HS_PAGE_BYTES == 0 &&
	       heap->size <= heap->accessible_bytes && heap->accessible_bytes <= GLIBC_HEAP_BYTES;
}

static void find_heaps(struct hs_snapshot_writer *writer, struct hs_memory_reader *reader,
                       struct hs_range area)
{
	for (uint64_t address = hs_align_up(area.start, GLIBC_HEAP_BYTES);
	     hs_range_holds(area, address); address += GLIBC_HEAP_BYTES) {
		struct glibc_heap heap;
		if (hs_memory_peek(reader, &heap, (struct hs_range){ address, sizeof(heap) }) &&
		    is_glibc_heap(&heap, address))
			write_span(writer, (struct hs_region){ .kind = HS_REGION_ALLOCATOR },
			           address, address + heap.accessible_bytes);
	}
}

static pid_t tid_in(const uint8_t *descriptor)
{
	pid_t tid;
	memcpy(&tid, descriptor + HS_DESCRIPTOR_TID_AT, sizeof(tid));
	return tid;
}

/* A descriptor lies near the top of its stack. */
static void find_ended_thread(struct hs_snapshot_writer *writer, struct hs_memory_reader *reader,
                              struct hs_range area)
{
	uint64_t words[HS_MIN_PAGE_BYTES / sizeof(uint64_t)];
	const uint64_t end = area.start + area.size;
	const struct hs_range top = { hs_descriptor_limit(end, static_tls_bytes) - sizeof(words),
		                      sizeof(words) };
	if (top.start <= area.start || top.start > end || end % HS_PAGE_BYTES ||
	    !hs_memory_peek(reader, words, top))
		return;

	for (size_t at = 0; at + HS_DESCRIPTOR_BYTES <= top.size; at += HS_DESCRIPTOR_ALIGNMENT) {
		const uint64_t *descriptor = &words[at / sizeof(uint64_t)];
		const uint64_t address = top.start + at;
		const pid_t tid = tid_in((const uint8_t *)descriptor);
		if (!hs_is_descriptor(descriptor, address) || tid > 0)
			continue;

		/*
		 * Once it is joined, its argument and result are stale too. Its TLS table is kept.
		 */
		const struct hs_region dead = { .kind = HS_REGION_DEAD };
		const uint64_t dtv = address + HS_DESCRIPTOR_DTV_AT;
		write_span(writer, dead, area.start, tid < 0 ? dtv : address);
		write_span(writer, dead,
		           tid < 0 ? dtv + sizeof(uint64_t) : address + HS_DESCRIPTOR_BYTES, end);
	}
}

void hs_regions_of_area(struct hs_snapshot_writer *writer, struct hs_memory_reader *reader,
                        const struct hs_searched_area *area)
{
	const struct hs_range range = area->range;
	if (!area->is_anonymous)
		return;
	find_heaps(writer, reader, range);
	/* Our own descriptor shows whether this glibc is laid out as expected. */
	if (tid_in((const uint8_t *)hs_libc.pthread_self()) == hs_sys_gettid())
		find_ended_thread(writer, reader, range);
}

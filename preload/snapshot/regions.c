#include "preload/snapshot/regions.h"

#include "preload/base/libc.h"
#include "preload/base/sort.h"

static bool read_memory(void *copy, struct hs_address_range range, void *reader)
{
	return hs_memory_copy(reader, copy, range) == range.size;
}

static uint64_t *unjoined_slot(struct hs_regions *regions, uint64_t descriptor)
{
	uint64_t at = hs_mix(descriptor) % HS_UNJOINED_SLOTS;
	while (regions->unjoined[at] && regions->unjoined[at] != descriptor)
		at = (at + 1) % HS_UNJOINED_SLOTS;
	return &regions->unjoined[at];
}

static uint64_t resident_bytes(struct hs_memory_reader *reader, struct hs_address_range range)
{
	const struct hs_searched_area area = { range, .is_anonymous = true,
		                               .may_hold_blocks = true };
	uint8_t used[1024];
	uint64_t pages = 0;
	for (uint64_t start = hs_align_down(range.start, HS_PAGE_BYTES);
	     start + HS_PAGE_BYTES <= range.start + range.size;
	     start += sizeof(used) * HS_PAGE_BYTES) {
		const size_t count =
			HS_MIN((range.start + range.size - start) / HS_PAGE_BYTES, sizeof(used));
		hs_memory_find_used(reader, start, count, &area, used);
		for (size_t i = 0; i < count; i++)
			pages += used[i];
	}
	return pages * HS_PAGE_BYTES;
}

static void note_unjoined(const struct hs_descriptor *descriptor, void *context)
{
	struct hs_regions *regions = context;
	if (descriptor->tid <= 0 && ++regions->unjoined_count < HS_UNJOINED_SLOTS / 2)
		*unjoined_slot(regions, descriptor->address) = descriptor->address;
	if (descriptor->tid <= 0 && descriptor->stack.size)
		hs_write_region(
			regions->writer,
			(struct hs_region){ HS_REGION_UNJOINED, descriptor->stack.start,
		                            descriptor->stack.size, .name = hs_text_of(NULL),
		                            .handle = descriptor->address,
		                            .function = descriptor->function,
		                            .resident_bytes = resident_bytes(
						    regions->reader.context, descriptor->stack) });
}

void hs_regions_begin(struct hs_regions *regions, struct hs_snapshot_writer *writer,
                      struct hs_memory_reader *reader)
{
	const struct hs_thread_layout *layout = &hs_thread_layout;
	regions->writer = writer;
	regions->reader = (struct hs_thread_reader){ read_memory, reader };

	struct hs_descriptor own;
	if (!hs_descriptor_read(&own, (uintptr_t)hs_libc.pthread_self(), &regions->reader))
		return;
	regions->knows_threads = own.tid > 0;
	regions->descriptor_mark = own.first_keys - (own.address + layout->key_table_at);
	regions->knows_unjoined =
		hs_descriptors_for_each(layout->with_glibcs_stack, &regions->reader, note_unjoined,
	                                regions) &&
		hs_descriptors_for_each(layout->with_given_stack, &regions->reader, note_unjoined,
	                                regions) &&
		regions->unjoined_count < HS_UNJOINED_SLOTS / 2;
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

/* The stack that the thread was born with, up to its TLS. Empty if that is not known. */
static struct hs_address_range own_stack_of(struct hs_regions *regions,
                                            const struct hs_searched_areas *areas,
                                            const struct hs_thread_state *thread)
{
	const struct hs_searched_area *area =
		hs_searched_areas_find(areas, thread->registers[HS_REGISTER_SP]);
	if (area && area->is_first_stack)
		return area->range;

	/* A thread that was stopped in pthread_create may have a neighbour's links half changed. */
	struct hs_descriptor descriptor;
	if (!hs_descriptor_read(&descriptor, thread->thread_pointer, &regions->reader))
		return (struct hs_address_range){ 0 };
	regions->knows_threads &= descriptor.stack.size || thread->tid == hs_sys_getpid();
	return (struct hs_address_range){ descriptor.stack.start,
		                          descriptor.stack.size
		                                  ? descriptor.address - descriptor.stack.start
		                                  : 0 };
}

void hs_regions_of_thread(struct hs_regions *regions, const struct hs_searched_areas *areas,
                          const struct hs_thread_state *thread)
{
	struct hs_snapshot_writer *writer = regions->writer;

	/*
	 * Of a fiber's or a handler's stack the extent is not known, so it counts as what it lies
	 * in.
	 */
	const struct hs_address_range stack = own_stack_of(regions, areas, thread);
	const struct hs_address_range tls =
		hs_thread_storage(thread->thread_pointer, &hs_thread_layout);
	if (hs_range_holds(stack, thread->registers[HS_REGISTER_SP])) {
		const uint64_t top = hs_range_holds(stack, hs_thread_layout.first_stack_top)
		                             ? hs_thread_layout.first_stack_top
		                             : HS_MIN(tls.start, stack.start + stack.size);
		const uint64_t bottom =
			HS_MAX(hs_thread_state_lowest_use(thread, top), stack.start);
		write_span(writer, region_of(thread, HS_REGION_DEAD), stack.start, bottom);
		write_span(writer, region_of(thread, HS_REGION_STACK), bottom,
		           stack.start + stack.size);
	}

	write_span(writer, region_of(thread, HS_REGION_TLS), tls.start, tls.start + tls.size);

	const struct hs_address_range vectors = thread->vector_registers;
	write_span(writer, region_of(thread, HS_REGION_SAVED_REGISTERS), vectors.start,
	           vectors.start + vectors.size);

	struct hs_region region = region_of(thread, HS_REGION_REGISTER);
	for (region.size = 0; region.size < HS_REGISTER_COUNT; region.size++) {
		region.start = thread->registers[region.size];
		if (hs_searched_areas_find(areas, region.start))
			hs_write_region(writer, region);
	}
}

/* Versions that publish no list say so in the tid. */
static bool has_been_joined(struct hs_regions *regions, const struct hs_descriptor *descriptor)
{
	return regions->knows_unjoined ? !*unjoined_slot(regions, descriptor->address)
	                               : descriptor->tid < 0;
}

void hs_regions_at_mark(struct hs_regions *regions, uint64_t location)
{
	const struct hs_thread_layout *layout = &hs_thread_layout;
	struct hs_descriptor descriptor;
	if (!regions->knows_threads ||
	    !hs_descriptor_read(&descriptor, location - layout->key_table_at, &regions->reader) ||
	    descriptor.tid > 0 || !descriptor.stack.size)
		return;

	/* Once it is joined, its argument and result are stale too. glibc uses its tables again. */
	struct hs_address_range kept[] = {
		{ descriptor.address + hs_dtv_offset(layout), sizeof(uint64_t) },
		{ descriptor.address + layout->key_table_at, layout->key_table_bytes },
	};
	if (!has_been_joined(regions, &descriptor))
		kept[1] = (struct hs_address_range){ descriptor.address, layout->descriptor_bytes };
	hs_sort_ranges(kept, HS_COUNT_OF(kept));

	const struct hs_region dead = { .kind = HS_REGION_DEAD };
	uint64_t start = descriptor.stack.start;
	for (size_t i = 0; i < HS_COUNT_OF(kept); i++) {
		write_span(regions->writer, dead, start, kept[i].start);
		start = HS_MAX(start, kept[i].start + kept[i].size);
	}
	write_span(regions->writer, dead, start, descriptor.stack.start + descriptor.stack.size);
}

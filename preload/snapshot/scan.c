#include "preload/snapshot/scan.h"

#include "preload/modules/loader.h"
#include "preload/snapshot/glibc_heaps.h"
#include "preload/snapshot/regions.h"
#include "preload/snapshot/world.h"

enum {
	COPY_BYTES = HS_COMPRESSED_PAYLOAD_BYTES
};

/* Mapped for one snapshot only. */
struct scanner {
	uint64_t copy[COPY_BYTES / sizeof(uint64_t)];
	uint8_t used[HS_READER_MAX_PAGES];
	struct hs_snapshot_writer writer;
	struct hs_memory_reader reader;
	struct hs_regions regions;
	struct hs_heap_finder heaps;
	struct hs_searched_areas areas;
	struct hs_address_range span; /* From the lowest area to the highest. */
	bool keeps_contents;
};

static void scan_copy(struct scanner *scanner, struct hs_address_range source)
{
	const struct hs_address_range span = scanner->span;
	const uint64_t descriptor_mark = scanner->regions.descriptor_mark;
	struct hs_address_range last_hit = { 0 };

	for (size_t i = 0; i < source.size / sizeof(uint64_t); i++) {
		const uint64_t value = scanner->copy[i];
		if (!hs_range_holds(span, value))
			continue;
		if (!hs_range_holds(last_hit, value)) {
			const struct hs_searched_area *area =
				hs_searched_areas_find(&scanner->areas, value);
			/* A mapping may be held by its end, as a stack is. */
			if (!area || !area->may_hold_blocks)
				area = value % HS_PAGE_BYTES
				               ? NULL
				               : hs_searched_areas_find(&scanner->areas, value - 1);
			if (!area || !area->may_hold_blocks)
				continue;
			last_hit = area->range;
		}
		const uint64_t location = source.start + i * sizeof(uint64_t);
		hs_write_pointer(&scanner->writer, location, value);
		if (hs_unlikely(value - location == descriptor_mark))
			hs_regions_at_mark(&scanner->regions, location);
	}
}

static void scan_run(struct scanner *scanner, const struct hs_searched_area *area, uint64_t start,
                     uint64_t end)
{
	start = HS_MAX(start, hs_align_up(area->range.start, sizeof(uint64_t)));
	end = HS_MIN(end, area->range.start + area->range.size);

	while (start < end) {
		struct hs_address_range part = { start, HS_MIN(end - start, (uint64_t)COPY_BYTES) };
		part.size = (area->is_protected ? hs_memory_copy_protected : hs_memory_copy)(
			&scanner->reader, scanner->copy, part);
		scan_copy(scanner, part);
		hs_heaps_find(&scanner->heaps, area, part, scanner->copy);
		if (scanner->keeps_contents && area->is_anonymous && !area->is_first_stack)
			hs_write_contents(&scanner->writer, part, scanner->copy);
		start = part.size ? start + part.size : hs_align_up(start + 1, HS_PAGE_BYTES);
	}
}

static void scan_area(struct scanner *scanner, const struct hs_searched_area *area)
{
	const uint64_t end = hs_align_up(area->range.start + area->range.size, HS_PAGE_BYTES);

	for (uint64_t start = hs_align_down(area->range.start, HS_PAGE_BYTES);
	     start < end && hs_trace_is_open();) {
		size_t count = HS_MIN((end - start) / HS_PAGE_BYTES, (uint64_t)HS_READER_MAX_PAGES);
		hs_memory_find_used(&scanner->reader, start, count, area, scanner->used);
		for (size_t first = 0, past; first < count; first = past + 1) {
			for (past = first; past < count && scanner->used[past];)
				past++;
			scan_run(scanner, area, start + first * HS_PAGE_BYTES,
			         start + past * HS_PAGE_BYTES);
		}
		start += count * HS_PAGE_BYTES;
	}
	hs_heaps_end_area(&scanner->heaps);
}

static void scan_areas(struct scanner *scanner, const struct hs_thread_state *own)
{
	const struct hs_searched_areas *areas = &scanner->areas;
	const struct hs_address_range last = areas->items[areas->count - 1].range;
	scanner->span.start = areas->items[0].range.start;
	scanner->span.size = last.start + last.size + 1 - scanner->span.start;

	hs_memory_reader_open(&scanner->reader);
	hs_regions_begin(&scanner->regions, &scanner->writer, &scanner->reader);
	scanner->heaps =
		(struct hs_heap_finder){ .writer = &scanner->writer, .reader = &scanner->reader };
	size_t position = 0;
	for (const struct hs_thread_state *thread = own; thread;
	     thread = hs_world_next_stopped(&position))
		hs_regions_of_thread(&scanner->regions, areas, thread);

	for (size_t i = 0; i < areas->count; i++)
		scan_area(scanner, &areas->items[i]);
	hs_memory_reader_close(&scanner->reader);
}

static bool imports_usable_size(const struct hs_dynamic_symbols *symbols)
{
	static const char *const names[] = {
		"malloc_usable_size", "nallocx",        "sallocx",
		"tc_malloc_size",     "mi_usable_size", "mi_good_size"
	};
	for (size_t index = 1; index < hs_symbols_import_limit(symbols); index++) {
		const ElfW(Sym) *import = &symbols->table[index];
		for (size_t i = 0; import->st_shndx == SHN_UNDEF && i < HS_COUNT_OF(names); i++) {
			if (strcmp(symbols->strings + import->st_name, names[i]) == 0)
				return true;
		}
	}
	return false;
}

/* While the loader is at work its list cannot be trusted, and the safe answer is yes. */
static bool uses_spare_bytes(void)
{
	if (hs_loader_is_busy())
		return true;
	for (const struct link_map *module = hs_first_module(); module; module = module->l_next) {
		const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
		if (imports_usable_size(&symbols))
			return true;
	}
	return false;
}

void hs_scan_memory(struct hs_snapshot_note *note, const struct hs_thread_state *own)
{
	struct scanner *scanner = hs_sys_mmap(NULL, sizeof(*scanner), PROT_READ | PROT_WRITE,
	                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (scanner == MAP_FAILED) {
		note->error = (uint32_t)errno;
		return;
	}
	scanner->writer.serial = note->serial;
	scanner->keeps_contents = note->has_contents;
	note->uses_spare_bytes = uses_spare_bytes();

	const struct hs_address_range workspace = { (uintptr_t)scanner, sizeof(*scanner) };
	if (hs_searched_areas_list(&scanner->areas, workspace, &scanner->writer)) {
		if (scanner->areas.count)
			scan_areas(scanner, own);
		else
			note->error = ENODATA;
		note->has_unknown_threads = !scanner->regions.knows_threads;
		note->has_unread_memory = scanner->reader.has_missed;
		hs_searched_areas_free(&scanner->areas);
	} else {
		note->error = (uint32_t)errno;
	}
	hs_snapshot_writer_flush(&scanner->writer);
	note->block_count = scanner->writer.block_count;
	hs_sys_munmap(scanner, sizeof(*scanner));
}

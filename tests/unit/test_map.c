/* The map's lists and notes against naive models, and the map of traces that make no sense. */
#include "common/area_notes.h"
#include "decoder/analysis/map/map.h"
#include "tests/unit/synthetic_trace.h"
#include "tests/unit/unit.h"

enum {
	CELLS = 64,
	PAGE = 4096,
	ROUNDS = 300
};

static uint64_t seed;

static uint64_t below(uint64_t limit)
{
	return hs_mix(seed++) % limit;
}

static hs_area_list random_layer(int *cells)
{
	hs_area_list layer = { 0 };
	for (uint64_t start = below(8), end; (end = start + 1 + below(12)) <= CELLS;
	     start = end + below(2) * below(20)) {
		enum hs_area_kind kind = (enum hs_area_kind)below(5);
		hs_areas_append(&layer, (struct hs_map_area){ start, end, .kind = kind });
		for (uint64_t cell = start; cell < end; cell++)
			cells[cell] = (int)kind + 1;
	}
	return layer;
}

static void an_overlay_replaces_what_it_overlaps(void **state)
{
	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		int cells[CELLS] = { 0 };
		hs_auto_areas hs_area_list list = random_layer(cells);
		hs_auto_areas hs_area_list top = random_layer(cells);
		hs_areas_overlay(&list, &top);

		uint64_t covered = 0;
		for (uint64_t cell = 0; cell < CELLS; cell++) {
			const struct hs_map_area *area = hs_areas_find(&list, cell);
			assert_int_equal(area ? area->kind + 1 : 0, cells[cell]);
			assert_int_equal(hs_areas_cover(&list, 0, cell), covered);
			covered += area != NULL;
		}
	}
}

static void a_window_reads_as_it_was_written(void **state)
{
	(void)state;
	static const uint64_t words[] = { 0, UINT64_MAX, 0x5555555555555555, 1, 1ULL << 63 };
	for (int round = 0; round < ROUNDS; round++) {
		struct hs_page_window written = { .index = below(1ULL << 40) }, read = { 0 };
		for (size_t i = 0; i < HS_WINDOW_WORDS; i++)
			written.bits[i] = words[round < 5 ? (uint64_t)round : below(5)];

		uint8_t bytes[HS_AREA_ENTRY_MAX_BYTES];
		struct hs_fields out = hs_fields_writing(bytes, sizeof(bytes));
		hs_page_window_fields(&out, &(uint64_t){ 7 }, &written);
		struct hs_fields in = hs_fields_reading(bytes, (size_t)(out.next - bytes));
		hs_page_window_fields(&in, &(uint64_t){ 7 }, &read);
		assert_false(out.failed || in.failed);
		assert_memory_equal(&read, &written, sizeof(read));
	}
}

/* Clustered, so that things overlap, and now and then at the limits of 64 bits. */
static uint64_t odd_address(void)
{
	static const uint64_t bases[] = { 0, 0x550000000000, 0x7f0004000000, (1ULL << 57) - PAGE,
		                          UINT64_MAX - 8ULL * PAGE };
	return bases[below(HS_COUNT_OF(bases))] +
	       (below(2) ? below(8) * PAGE + 16 : below(8ULL * PAGE));
}

static uint64_t odd_size(void)
{
	return below(8) ? below(3ULL * PAGE) : hs_mix(seed++) >> below(64);
}

static void add_odd_survey(struct synthetic *trace)
{
	uint8_t bytes[256];
	struct hs_fields out = hs_fields_writing(bytes, sizeof(bytes));
	for (uint64_t place = 0, left = below(6); left; left--)
		hs_kernel_area_fields(&out, &place,
		                      &(struct hs_kernel_area){ odd_address() / PAGE,
		                                                odd_size() / 64,
		                                                (uint32_t)below(9) });
	const struct hs_text entries = { (const char *)bytes, (size_t)(out.next - bytes) };
	synthetic_note(trace, 0,
	               (struct hs_note){ below(4) ? HS_NOTE_AREAS : HS_NOTE_RESIDENT,
	                                 .entries = entries });
	if (below(2))
		synthetic_note(trace, 0,
		               (struct hs_note){ HS_NOTE_SURVEYED, .has_pages = below(2) });
}

static void add_odd_event(struct synthetic *trace)
{
	const struct hs_call_note call = { odd_address(), odd_size(),
		                           .flags = (uint32_t)below(16) };
	switch (below(10)) {
	case 0:
		synthetic_note(trace, 0,
		               (struct hs_note){ HS_NOTE_BREAK,
		                                 .program_break = { call.address, call.size } });
		break;
	case 1:
		synthetic_call(trace, 0, HS_NOTE_MAP, call, STACK(0x1010));
		break;
	case 2:
		synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_UNMAP, .call = call });
		break;
	case 3:
		add_odd_survey(trace);
		break;
	case 4:
		synthetic_free(trace, 0, call.address, 0x1010);
		break;
	default:
		synthetic_allocate(trace, 0, call.address, call.size, STACK(0x1010 + below(4)));
	}
}

static void check_map(const struct hs_map *map)
{
	uint64_t blocks = 0, explained = 0;
	hs_vector_for_each(area, &map->areas) {
		assert_true(area->start < area->end && area->start % PAGE == 0 &&
		            area->end % PAGE == 0);
		assert_true(area->resident_bytes <= area->end - area->start);
		blocks += hs_area_holds_blocks(area->kind) ? area->live_blocks : 0;
	}
	assert_int_equal(blocks, map->blocks.count);
	for (size_t part = 0; part < HS_RSS_PARTS; part++) {
		assert_true(map->rss.part_bytes[part] <= 1ULL << 58);
		explained += map->rss.part_bytes[part];
	}
	assert_int_equal(explained + (uint64_t)map->rss.remainder_bytes, map->rss.rss_bytes);

	hs_auto_pixels struct hs_map_pixels pixels =
		hs_map_draw(map, hs_map_fitting_pixel(map, 64, 512));
	assert_true(pixels.count <= 512 + map->areas.count);
}

static void nonsense_still_gives_a_map_that_holds_every_block(void **state)
{
	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		const char *allocator = round % 2 ? "/lib/libc.so.6" : "/lib/libjemalloc.so.2";
		struct synthetic *trace = synthetic_new(
			(struct synthetic_options){ .process.allocator = hs_text_of(allocator) });
		for (uint64_t left = below(60); left; left--)
			add_odd_event(trace);
		synthetic_exit(trace);

		hs_auto_replay struct hs_replay *replay = synthetic_open(trace);
		hs_auto_space struct hs_space *space = hs_space_listen(replay);
		assert_true(hs_replay_run(replay));
		hs_auto_map struct hs_map map = hs_map_take(space, NULL);
		check_map(&map);
		hs_map_hide_untouched(&map);
		check_map(&map);
		synthetic_delete(trace);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_overlay_replaces_what_it_overlaps),
		cmocka_unit_test(a_window_reads_as_it_was_written),
		cmocka_unit_test(nonsense_still_gives_a_map_that_holds_every_block),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

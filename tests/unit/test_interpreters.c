/* The names of frames that are in no module: an interpreter's, and those of generated code. */
#include <unistd.h>

#include "tests/unit/synthetic_trace.h"
#include "tests/unit/unit.h"

enum {
	CODE = 0x7000,
	GENERATED = 0x9000,
	PID = 77,
};

static struct hs_code_note code_named(const char *name, enum hs_line_format format,
                                      const void *table, size_t size)
{
	return (struct hs_code_note){ CODE,
		                      HS_LANGUAGE_PYTHON,
		                      hs_text_of(name),
		                      hs_text_of("a.py"),
		                      .first_line = 10,
		                      format,
		                      (uint32_t)size,
		                      .part = { table, size } };
}

static void write_code(struct synthetic *trace, struct hs_code_note code)
{
	synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_CODE, .code = code });
}

static void allocate_at(struct synthetic *trace, uint64_t number, uint64_t frame)
{
	synthetic_allocate(trace, 0, number * 16, 1, STACK(frame));
}

static struct hs_frame frame_of_block(struct hs_replay *replay, uint64_t number)
{
	return hs_frame_at(replay->stacks,
	                   hs_all_frames_of(hs_replay_find_block(replay, number * 16)->stack));
}

static struct hs_replay *played(struct synthetic *trace, struct hs_stacks *stacks)
{
	struct hs_error err;
	synthetic_exit(trace);
	struct hs_replay *replay = hs_replay_open(
		synthetic_path(trace), (struct hs_replay_options){ .stacks = stacks }, &err);
	assert_true(replay && hs_replay_run(replay));
	synthetic_delete(trace);
	return replay;
}

UNIT_TEST(a_frame_is_of_the_code_that_had_its_address_then)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	const uint64_t frame = hs_interpreted_frame(CODE, 0);
	allocate_at(trace, 1, frame);
	write_code(trace, code_named("first", HS_LINES_CPYTHON_3_9, "", 0));
	allocate_at(trace, 2, frame);
	write_code(trace, code_named("first", HS_LINES_CPYTHON_3_9, "", 0));
	write_code(trace, code_named("second", HS_LINES_CPYTHON_3_9, "", 0));
	allocate_at(trace, 3, frame);

	struct hs_replay *replay = played(trace, NULL);
	assert_null(frame_of_block(replay, 1).function);
	assert_string_equal(frame_of_block(replay, 2).function, "first");
	assert_string_equal(frame_of_block(replay, 3).function, "second");
	assert_int_equal(frame_of_block(replay, 3).line, 10);
	hs_replay_close(replay);
}

UNIT_TEST(a_table_that_lacks_a_part_gives_no_line)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	const uint8_t one_line_further[] = { 2, 1 };
	struct hs_code_note code = code_named("f", HS_LINES_CPYTHON_3_9, one_line_further, 2);
	code.table_bytes = 6;
	for (code.part_offset = 0; code.part_offset < 6; code.part_offset += 2)
		write_code(trace, code);
	allocate_at(trace, 1, hs_interpreted_frame(CODE, 4));
	allocate_at(trace, 2, hs_interpreted_frame(CODE, (uint64_t)1 << 40));
	for (code.part_offset = 0; code.part_offset < 6; code.part_offset += 4)
		write_code(trace, code);
	allocate_at(trace, 3, hs_interpreted_frame(CODE, 4));

	struct hs_replay *replay = played(trace, NULL);
	assert_int_equal(frame_of_block(replay, 1).line, 13);
	assert_int_equal(frame_of_block(replay, 2).line, 0);
	assert_int_equal(frame_of_block(replay, 3).line, 0);
	assert_string_equal(frame_of_block(replay, 3).function, "f");
	hs_replay_close(replay);
}

UNIT_TEST(any_bytes_give_ranges_in_order)
{
	const struct hs_language_info *python = hs_language_named("python");
	for (uint64_t round = 0, seed = 0; round < 3000; round++) {
		size_t size = unit_random(&seed) % 40;
		hs_auto_free char *table = hs_alloc(size, 1);
		for (size_t i = 0; i < size; i++)
			table[i] = (char)unit_random(&seed);

		hs_line_ranges ranges = { 0 };
		python->read_lines(round % 5, (struct hs_text){ table, size },
		                   (uint32_t)unit_random(&seed), &ranges);
		for (size_t i = 1; i < ranges.count; i++)
			assert_true(ranges.items[i - 1].end <= ranges.items[i].end);
		hs_vector_free(&ranges);
	}
}

/* Each line of the map has this length. A step is a note if above 0, and else a use of the code. */
enum {
	LINE = sizeof("9000 20 a\n") - 1
};

static char name_after(bool is_exact, const int *steps, size_t count)
{
	char folder[] = "/tmp/perf-map-XXXXXX";
	assert_non_null(mkdtemp(folder));
	hs_auto_free char *path = hs_format("%s/perf-%d.map", folder, PID);
	FILE *file = fopen(path, "we");
	fputs("9000 20 a\n9000 20 b\n5000 20 c\n9000 20 d\n", file);
	fclose(file);

	struct synthetic *trace = synthetic_new((struct synthetic_options){ .process.pid = PID });
	uint64_t uses = 0;
	for (size_t i = 0; i < count; i++) {
		if (steps[i])
			synthetic_note(
				trace, 0,
				(struct hs_note){
					HS_NOTE_PERF_MAP,
					.perf_map = { PID, (uint64_t)steps[i] * LINE, is_exact } });
		else
			allocate_at(trace, ++uses, GENERATED + 8);
	}
	struct hs_symbols *symbols = hs_symbols_new(&(struct hs_symbol_options){
		.debug_dirs = (const char *[]){ folder }, .debug_dir_count = 1 });
	struct hs_stacks *stacks = hs_stacks_new(symbols, (struct hs_wrappers){ 0 });
	struct hs_replay *replay = played(trace, stacks);
	const char *name = frame_of_block(replay, 1).function;
	char letter = *(name ? name : "?");

	hs_replay_close(replay);
	hs_stacks_unref(stacks);
	hs_symbols_free(symbols);
	unlink(path);
	rmdir(folder);
	return letter;
}

#define NAME_AFTER(is_exact, ...)                          \
	name_after(is_exact, (const int[]){ __VA_ARGS__ }, \
	           HS_COUNT_OF(((const int[]){ __VA_ARGS__ })))

UNIT_TEST(an_address_that_is_used_again_is_named_by_the_length_of_the_map)
{
	assert_int_equal(NAME_AFTER(false, 2, 0, 3, 4), 'b');
	assert_int_equal(NAME_AFTER(false, 4, 0), 'd');
	assert_int_equal(NAME_AFTER(true, 1, 0, 4), 'a');
	assert_int_equal(NAME_AFTER(true, 2, 0, 3, 0), 'b');
}

UNIT_TEST(an_address_that_may_have_been_either_has_no_name)
{
	assert_int_equal(NAME_AFTER(false, 0), '?');
	assert_int_equal(NAME_AFTER(false, 2, 0), '?');
	assert_int_equal(NAME_AFTER(false, 2, 0, 3, 0, 4), '?');
	assert_int_equal(NAME_AFTER(true, 1, 0, 2, 0), '?');
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_is_of_the_code_that_had_its_address_then),
		cmocka_unit_test(a_table_that_lacks_a_part_gives_no_line),
		cmocka_unit_test(any_bytes_give_ranges_in_order),
		cmocka_unit_test(an_address_that_is_used_again_is_named_by_the_length_of_the_map),
		cmocka_unit_test(an_address_that_may_have_been_either_has_no_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What the replay makes of single events. test_replay_model.c has them in their thousands. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "tests/unit/synthetic_trace.h"
#include "tests/unit/unit.h"

static struct synthetic *trace;
static struct hs_replay *replay;
static char heard[1024];

static int set_up(void **state)
{
	(void)state;
	trace = synthetic_new((struct synthetic_options){ .live = true });
	heard[0] = '\0';
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	hs_replay_close(replay);
	replay = NULL;
	synthetic_delete(trace);
	return 0;
}

static void play(struct hs_listener listener)
{
	replay = synthetic_open(trace);
	hs_replay_listen(replay, listener);
	hs_replay_run(replay);
}

#define HEAR(...)                   \
	((void)context, (void)from, \
	 snprintf(heard + strlen(heard), sizeof(heard) - strlen(heard), __VA_ARGS__))

static void call(uint32_t lane, enum hs_note_type type, struct hs_call_note fields)
{
	synthetic_call(trace, lane, type, fields, STACK(0x10));
}

static uint32_t stack_at(uint64_t address)
{
	return hs_replay_find_block(replay, address)->stack;
}

static struct hs_location innermost_at(uint64_t address)
{
	return hs_location_get(replay->stacks,
	                       hs_stack_location(replay->stacks, stack_at(address)));
}

UNIT_TEST(a_file_loaded_twice_is_one_module_with_the_same_stacks)
{
	synthetic_module(trace, 0, 1, "/p.so", 0x1000, 0x100);
	synthetic_allocate(trace, 0, 0xa0, 1, STACK(0x1010));
	synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_MODULE_UNLOAD, .unloaded_module = 1 });
	synthetic_allocate(trace, 0, 0xb0, 1, STACK(0x1010));
	synthetic_module(trace, 0, 2, "/p.so", 0x2000, 0x100);
	synthetic_allocate(trace, 0, 0xc0, 1, STACK(0x2010));
	const struct hs_module_note rebuilt = { 3,
		                                .path = hs_text_of("/p.so"),
		                                .bias = 0x1000,
		                                .start = 0x1000,
		                                .size = 0x100,
		                                .identity = { .has_crc = true, .crc32 = 7 } };
	synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_MODULE_LOAD, .module = rebuilt });
	synthetic_allocate(trace, 0, 0xd0, 1, STACK(0x1010));
	play((struct hs_listener){ 0 });

	assert_int_equal(replay->modules.files.count, 2);
	assert_ptr_equal(replay->modules.loads.items[0].module,
	                 replay->modules.loads.items[1].module);
	assert_int_equal(stack_at(0xa0), stack_at(0xc0));
	assert_int_equal(innermost_at(0xa0).offset, 0x10);
	assert_null(innermost_at(0xb0).module->path);
	assert_int_equal(innermost_at(0xb0).offset, 0x1010);
	assert_ptr_equal(innermost_at(0xd0).module, replay->modules.files.items[1]);
}

UNIT_TEST(the_tracers_frames_are_left_out_and_cut_stacks_kept_apart)
{
	const struct hs_module_note tracer = { 1, HS_MODULE_TRACER, hs_text_of("/t.so"),
		                               .start = 0x1000, .size = 0x100 };
	synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_MODULE_LOAD, .module = tracer });
	synthetic_allocate(trace, 0, 0xa0, 1, STACK(0x1010, 0x20, 0x1020, 0x30));
	struct synthetic_stack stack = STACK(0x20, 0x30);
	synthetic_allocate(trace, 0, 0xb0, 1, stack);
	stack.end = HS_STACK_CUT_AT_DEPTH;
	synthetic_allocate(trace, 0, 0xc0, 1, stack);
	play((struct hs_listener){ 0 });

	assert_int_equal(stack_at(0xa0), stack_at(0xb0));
	assert_int_not_equal(stack_at(0xb0), stack_at(0xc0));
	assert_int_equal(hs_stack_end_of(replay->stacks, stack_at(0xc0)), HS_STACK_CUT_AT_DEPTH);
}

static void hear_failure(void *context, struct hs_replay *from,
                         const struct hs_failed_allocation *failure)
{
	HEAR("failed %" PRIu64 " keeping %" PRIx64, failure->size, failure->kept_address);
}

UNIT_TEST(a_failed_realloc_keeps_its_block)
{
	synthetic_allocate(trace, 0, 0xa0, 10, STACK(0x10));
	call(0, HS_NOTE_DETACH, (struct hs_call_note){ .address = 0xa0 });
	call(0, HS_NOTE_FAILED, (struct hs_call_note){ .address = 0xa0, .size = 999 });
	synthetic_free(trace, 1, 0xa0, 0x10);
	play((struct hs_listener){ .failed = hear_failure });

	assert_string_equal(heard, "failed 999 keeping a0");
	assert_int_equal(replay->totals.failed, 1);
	assert_int_equal(replay->totals.heap.allocated_bytes, 10);
	assert_int_equal(replay->totals.heap.frees, 1);
}

UNIT_TEST(a_kill_inside_realloc_leaves_one_block_at_each_address)
{
	synthetic_allocate(trace, 0, 0xa0, 10, STACK(0x10));
	synthetic_allocate(trace, 1, 0xb0, 20, STACK(0x10));
	call(0, HS_NOTE_DETACH, (struct hs_call_note){ .address = 0xa0 });
	call(1, HS_NOTE_DETACH, (struct hs_call_note){ .address = 0xb0 });
	synthetic_allocate(trace, 2, 0xa0, 5, STACK(0x10));
	play((struct hs_listener){ 0 });

	assert_int_equal(replay->totals.heap.live_bytes, 25);
	assert_int_equal(replay->totals.heap.implicit_frees, 1);
	assert_int_equal(hs_replay_find_block(replay, 0xa0)->size, 5);
	assert_int_equal(hs_replay_find_block(replay, 0xb0)->size, 20);
}

static void hear_unmap(void *context, struct hs_replay *from, const struct hs_unmap *unmap)
{
	HEAR("%s %" PRIu64 "+%" PRIu64 ", ", hs_function_name(unmap->function),
	     unmap->piece.address, unmap->piece.size);
}

UNIT_TEST(mappings_are_split_moved_and_counted_by_kind)
{
	call(0, HS_NOTE_MAP, (struct hs_call_note){ 100, 100, .flags = HS_MAP_FILE });
	call(0, HS_NOTE_MAP, (struct hs_call_note){ 200, 50, .flags = HS_MAP_RESERVED });
	call(0, HS_NOTE_MAP, (struct hs_call_note){ 5000, 4000, .flags = HS_MAP_ALLOCATOR });
	call(0, HS_NOTE_UNMAP, (struct hs_call_note){ .address = 190, .size = 20 });
	call(0, HS_NOTE_MAP, (struct hs_call_note){ .address = 220, .size = 10 });
	call(0, HS_NOTE_UNMAP, (struct hs_call_note){ 100, 90, .flags = HS_MAP_MOVED });
	call(1, HS_NOTE_UNMAP, (struct hs_call_note){ 220, 0, .flags = HS_MAP_MOVED });
	call(0, HS_NOTE_MAP, (struct hs_call_note){ 1000, 300, .flags = HS_MAP_MOVED });
	play((struct hs_listener){ .unmap = hear_unmap });

	assert_string_equal(heard, "munmap 190+10, munmap 200+10, mmap 220+10, mremap 100+90, ");
	const struct hs_mapping_totals *mapped = &replay->totals.mapped;
	assert_int_equal(mapped->file.bytes, 300);
	assert_int_equal(mapped->anonymous.bytes, 40);
	assert_int_equal(mapped->anonymous.peak_bytes, 50);
	assert_int_equal(mapped->reserved.bytes, 30);
	assert_int_equal(mapped->all.peak_bytes, 340);
	assert_int_equal(mapped->allocator.bytes, 4000);
	assert_int_equal(replay->totals.heap.peak_bytes, 0);
}

UNIT_TEST(pools_are_counted_beside_the_heap_and_apart_from_each_other)
{
	synthetic_allocate(trace, 0, 0xa0, 100, STACK(0x10));
	call(0, HS_NOTE_POOL_ALLOC, (struct hs_call_note){ 0xa0, 50, .pool = 1 });
	call(0, HS_NOTE_POOL_ALLOC, (struct hs_call_note){ 0xa0, 8, .pool = 2 });
	call(0, HS_NOTE_POOL_FREE, (struct hs_call_note){ 0xa0, .pool = 1 });
	call(0, HS_NOTE_POOL_FREE, (struct hs_call_note){ 0xa0, .pool = 1 });
	call(0, HS_NOTE_POOL_ALLOC, (struct hs_call_note){ 0xb0, 4, .pool = 2 });
	call(0, HS_NOTE_POOL_FREE, (struct hs_call_note){ 0xb0, .pool = 2 });
	play((struct hs_listener){ 0 });

	assert_int_equal(replay->totals.heap.live_bytes, 100);
	assert_int_equal(replay->totals.pools.peak_bytes, 58);
	assert_int_equal(replay->totals.pools.unmatched_frees, 1);
	assert_int_equal(replay->totals.pools.temporary, 1);
	size_t position = 0;
	uint64_t pool;
	assert_int_equal(hs_replay_next_pool_block(replay, &position, &pool)->size, 8);
	assert_int_equal(pool, 2);
	assert_null(hs_replay_next_pool_block(replay, &position, &pool));
}

static void hear_thread(void *context, struct hs_replay *from, const struct hs_thread *thread)
{
	HEAR("%s%s, ", thread->name, thread->ended ? " ended" : "");
}

UNIT_TEST(a_thread_keeps_its_identity_across_lanes)
{
	synthetic_thread(trace, 0, 7, "old");
	synthetic_allocate(trace, 0, 0xa0, 1, STACK(0x10));
	synthetic_thread(trace, 0, 7, "new");
	synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_THREAD_END, .thread.serial = 7 });
	synthetic_thread(trace, 0, 8, "other");
	synthetic_allocate(trace, 0, 0xb0, 1, STACK(0x10));
	synthetic_thread(trace, 1, 7, "new");
	synthetic_free(trace, 1, 0xa0, 0x10);
	play((struct hs_listener){ .thread = hear_thread });

	assert_string_equal(heard, "old, new, new ended, other, ");
	assert_int_equal(replay->threads.items[replay->thread].serial, 7);
	assert_int_equal(replay->totals.heap.temporary, 1);
}

static void stop_at_mark(void *context, struct hs_replay *from, const char *name)
{
	HEAR("%s", name);
	hs_replay_stop(from);
}

UNIT_TEST(a_replay_stops_at_marks_and_times_and_plays_on)
{
	for (uint64_t i = 1; i <= 4; i++) {
		synthetic_set_time(trace, i * 1000);
		synthetic_allocate(trace, 0, i * 16, 1, STACK(0x10));
		if (i == 1)
			synthetic_note(
				trace, 0,
				(struct hs_note){ HS_NOTE_MARK, .name = hs_text_of("warm") });
	}
	synthetic_end(trace, (struct hs_end_record){ HS_END_EXIT, .time_us = 9000 });
	play((struct hs_listener){ .mark = stop_at_mark });

	assert_string_equal(heard, "warm");
	assert_false(replay->ended);
	assert_int_equal(replay->totals.heap.live_blocks, 1);
	assert_false(hs_replay_run_to_time(replay, 3000));
	assert_int_equal(replay->totals.heap.live_blocks, 3);
	assert_true(hs_replay_run(replay));
	assert_int_equal(replay->now.time_us, 9000);
}

static void hear_note(void *context, struct hs_replay *from, uint32_t type, const void *fields,
                      size_t size)
{
	HEAR("note %u %.*s", type, (int)size, (const char *)fields);
}

static void hear_block(void *context, struct hs_replay *from, const struct hs_block_header *header,
                       const void *payload)
{
	HEAR("block %u %.*s, ", header->kind, (int)header->plain_bytes, (const char *)payload);
}

UNIT_TEST(unknown_notes_and_blocks_are_passed_through)
{
	synthetic_block(trace, (struct hs_block_header){ .kind = 200 }, "big", 3);
	uint8_t bytes[32];
	struct hs_writer out = { .next = bytes };
	hs_put_head(&out, HS_RECORD_NOTE, 500);
	hs_put_varint(&out, 5);
	hs_put_bytes(&out, "small", 5);
	synthetic_raw(trace, 0, bytes, (size_t)(out.next - bytes));
	play((struct hs_listener){ .other_note = hear_note, .other_block = hear_block });

	assert_string_equal(heard, "block 200 big, note 500 small");
}

UNIT_TEST(after_a_pause_not_every_block_is_known)
{
	synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_MEMORY, .memory.rss_bytes = 9 });
	synthetic_note(trace, 0, (struct hs_note){ .type = HS_NOTE_PAUSE });
	synthetic_note(trace, 0, (struct hs_note){ .type = HS_NOTE_RESUME });
	synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_MEMORY, .memory.rss_bytes = 5 });
	replay = synthetic_open(trace);

	hs_replay_run_to_event(replay, 1);
	assert_true(hs_replay_knows_every_block(replay));
	hs_replay_run(replay);
	assert_false(replay->paused);
	assert_false(hs_replay_knows_every_block(replay));
	assert_int_equal(replay->totals.peak_rss_bytes, 9);
}

static void sum_variance(void *sum, struct hs_replay *from, const struct hs_live_block *block)
{
	((struct hs_variance *)sum)->blocks += hs_replay_variance(from, block).blocks;
	((struct hs_variance *)sum)->bytes += hs_replay_variance(from, block).bytes;
}

/* Samples `count` blocks as the tracer would, and frees them again. */
static void play_sampled(uint64_t seed, uint64_t size, uint64_t count, struct hs_variance *variance)
{
	tear_down(NULL);
	trace = synthetic_new(
		(struct synthetic_options){ .process.sample_bytes = 1000, .live = true });
	uint64_t sampled = 0;
	for (uint64_t i = 0; i < count; i++) {
		if ((double)unit_random(&seed) / 0x1p64 < 1 - exp(-(double)size / 1000))
			synthetic_allocate(trace, 0, ++sampled * 16, size, STACK(0x10));
	}
	for (; sampled > 0; sampled--)
		synthetic_free(trace, 0, sampled * 16, 0x10);
	play((struct hs_listener){ variance, .allocate = sum_variance });
}

UNIT_TEST(sampled_estimates_are_unbiased_and_their_error_bars_honest)
{
	enum {
		RUNS = 200,
		BLOCKS = 2000
	};
	const uint64_t sizes[] = { 50, 1200, 3000 };
	for (const uint64_t *size = sizes; size < sizes + HS_COUNT_OF(sizes); size++) {
		uint64_t blocks = 0, covered_blocks = 0, covered_bytes = 0;
		for (uint64_t run = 0; run < RUNS; run++) {
			struct hs_variance variance = { 0 };
			play_sampled(run << 32, *size, BLOCKS, &variance);
			const struct hs_heap_totals *heap = &replay->totals.heap;
			assert_int_equal(heap->live_bytes | heap->live_blocks, 0);

			blocks += heap->allocations;
			covered_blocks += fabs((double)heap->allocations - BLOCKS) <
			                  1.96 * sqrt(variance.blocks);
			covered_bytes +=
				fabs((double)heap->allocated_bytes - (double)(BLOCKS * *size)) <
				1.96 * sqrt(variance.bytes);
		}
		assert_in_range(blocks / RUNS, BLOCKS * 98 / 100, BLOCKS * 102 / 100);
		assert_in_range(covered_blocks, RUNS * 90 / 100, RUNS - 1);
		assert_in_range(covered_bytes, RUNS * 90 / 100, RUNS - 1);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_file_loaded_twice_is_one_module_with_the_same_stacks),
		TEST(the_tracers_frames_are_left_out_and_cut_stacks_kept_apart),
		TEST(a_failed_realloc_keeps_its_block),
		TEST(a_kill_inside_realloc_leaves_one_block_at_each_address),
		TEST(mappings_are_split_moved_and_counted_by_kind),
		TEST(pools_are_counted_beside_the_heap_and_apart_from_each_other),
		TEST(a_thread_keeps_its_identity_across_lanes),
		TEST(a_replay_stops_at_marks_and_times_and_plays_on),
		TEST(unknown_notes_and_blocks_are_passed_through),
		TEST(after_a_pause_not_every_block_is_known),
		TEST(sampled_estimates_are_unbiased_and_their_error_bars_honest),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

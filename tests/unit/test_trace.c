/* Opening a trace, the ways in which it can end, and reading it from pipes and while it grows. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <zstd.h>

#include "tests/unit/scratch.h"
#include "tests/unit/synthetic_trace.h"
#include "tests/unit/unit.h"

static void allocate_in_turn(struct synthetic *trace, uint32_t lanes, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		synthetic_allocate(trace, (uint32_t)(i % lanes), synthetic_next_stamp(trace) * 32,
		                   8, STACK(0x10, 0x20));
}

static void expect_refusal(const void *bytes, size_t size, enum hs_refusal expected,
                           const char *words)
{
	hs_auto_close int fd = scratch_file(bytes, size);
	enum hs_refusal refusal;
	struct hs_error err;
	assert_null(hs_trace_open(scratch_path(fd), (struct hs_open_options){ .refusal = &refusal },
	                          &err));
	assert_int_equal(refusal, expected);
	assert_non_null(strstr(err.message, words));
	assert_non_null(strstr(err.message, scratch_path(fd)));
}

UNIT_TEST(each_refusal_says_what_the_file_is)
{
	expect_refusal("", 0, HS_REFUSAL_EMPTY, "is empty");
	expect_refusal("x", 1, HS_REFUSAL_NOT_A_TRACE, "not a heapscribe trace");
	expect_refusal("#!/bin/sh\necho hello\n", 21, HS_REFUSAL_NOT_A_TRACE, "not a heapscribe");
	expect_refusal("\x1f\x8b\x08\x00", 4, HS_REFUSAL_COMPRESSED, "gzip -dc");
	expect_refusal("\3757zXZ", 6, HS_REFUSAL_COMPRESSED, "xz -dc");

	struct hs_file_header header = hs_file_header_make();
	expect_refusal(&header, sizeof(header) - 1, HS_REFUSAL_DAMAGED_HEADER, "cut short");
	expect_refusal(&header, sizeof(header), HS_REFUSAL_DAMAGED_HEADER, "cut short");
	header.version++;
	expect_refusal(&header, sizeof(header), HS_REFUSAL_DAMAGED_HEADER, "checksum");
	header.crc = hs_crc32(&header, offsetof(struct hs_file_header, crc));
	expect_refusal(&header, sizeof(header), HS_REFUSAL_NEWER_VERSION, "version 2");

	enum hs_refusal refusal;
	struct hs_error err;
	assert_null(hs_trace_open("/", (struct hs_open_options){ .refusal = &refusal }, &err));
	assert_int_equal(refusal, HS_REFUSAL_UNREADABLE);
}

UNIT_TEST(the_process_is_known_before_any_event_is_read)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){
		.process = { .pid = 42, .arguments = { "ls\0-l", 6 }, .host = hs_text_of("h") } });
	hs_auto_replay struct hs_replay *replay = synthetic_open(trace);

	assert_int_equal(replay->process->pid, 42);
	assert_int_equal(replay->process->arguments.size, 6);
	assert_string_equal(replay->process->arguments.bytes + 3, "-l");
	assert_string_equal(replay->process->host.bytes, "h");
	assert_string_equal(replay->process->directory.bytes, "");
	synthetic_delete(trace);
}

static void expect_ending(struct synthetic *trace, enum hs_ending_kind kind,
                          enum hs_end_reason reason, uint64_t events)
{
	hs_auto_replay struct hs_replay *replay = synthetic_open(trace);
	assert_true(hs_replay_run(replay));
	assert_int_equal(replay->ending.kind, kind);
	assert_int_equal(replay->ending.record.reason, reason);
	assert_int_equal(replay->now.event, events);
}

UNIT_TEST(the_last_end_counts_but_none_overrules_stopped)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ .live = true });
	expect_ending(trace, HS_ENDING_LACKING, HS_END_NONE, 0);
	synthetic_end(trace, (struct hs_end_record){ .reason = HS_END_EXEC });
	allocate_in_turn(trace, 1, 3);
	expect_ending(trace, HS_ENDING_RECORDED, HS_END_EXEC, 3);
	synthetic_end(trace, (struct hs_end_record){ .reason = HS_END_NONE });
	expect_ending(trace, HS_ENDING_LACKING, HS_END_NONE, 3);
	synthetic_end(trace, (struct hs_end_record){ .reason = HS_END_STOPPED });
	synthetic_end(trace, (struct hs_end_record){ .reason = HS_END_SIGNAL });
	expect_ending(trace, HS_ENDING_RECORDED, HS_END_STOPPED, 3);
	synthetic_delete(trace);
}

UNIT_TEST(a_kill_inside_a_hook_and_a_write_loses_no_other_event)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ .live = true });
	allocate_in_turn(trace, 3, 100);
	synthetic_lose_stamp(trace);
	allocate_in_turn(trace, 2, 100);
	expect_ending(trace, HS_ENDING_LACKING, HS_END_NONE, 200);

	size_t whole_bytes, size;
	synthetic_bytes(trace, &whole_bytes);
	synthetic_flush(trace);
	const uint8_t *bytes = synthetic_bytes(trace, &size);
	hs_auto_close int fd = scratch_file(bytes, whole_bytes + 40);

	hs_auto_replay struct hs_replay *replay = scratch_replay(fd);
	hs_replay_run(replay);
	assert_int_equal(replay->now.event, 200);
	assert_int_equal(replay->ending.kind, HS_ENDING_LACKING);
	assert_int_equal(replay->ending.offset, whole_bytes);
	assert_int_equal(replay->ending.unfinished_events, 1);
	synthetic_delete(trace);
}

UNIT_TEST(an_exit_during_another_threads_write_is_complete)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ .live = true });
	allocate_in_turn(trace, 2, 100);
	synthetic_exit(trace);
	size_t whole_bytes, size;
	synthetic_bytes(trace, &whole_bytes);
	synthetic_flush(trace);
	hs_auto_close int fd = scratch_file(synthetic_bytes(trace, &size), whole_bytes + 40);

	hs_auto_replay struct hs_replay *replay = scratch_replay(fd);
	hs_replay_run(replay);
	assert_true(hs_ending_is_complete(&replay->ending));
	assert_int_equal(replay->now.event, 100);
	synthetic_delete(trace);
}

UNIT_TEST(a_killed_writer_of_a_pipe_gives_the_events_before_the_first_lost_one)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	allocate_in_turn(trace, 2, 10);
	synthetic_flush(trace);
	allocate_in_turn(trace, 2, 10);
	synthetic_seal(trace, 0);
	expect_ending(trace, HS_ENDING_LACKING, HS_END_NONE, 11);
	synthetic_delete(trace);
}

UNIT_TEST(many_missing_events_are_not_passed_over)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ .live = true });
	allocate_in_turn(trace, 1, 10);
	for (int i = 0; i < 3; i++)
		synthetic_lose_stamp(trace);
	allocate_in_turn(trace, 1, 10);
	synthetic_exit(trace);
	expect_ending(trace, HS_ENDING_CUT_SHORT, HS_END_EXIT, 10);
	synthetic_delete(trace);
}

static struct synthetic *thousand_events(void)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){
		.live = true, .compressed = true, .buffer_bytes = 300 });
	allocate_in_turn(trace, 3, 1000);
	synthetic_exit(trace);
	return trace;
}

static void expect_thousand_events_twice(int fd)
{
	struct hs_error err;
	hs_auto_replay struct hs_replay *replay = hs_replay_open(
		scratch_path(fd), (struct hs_replay_options){ .open.rewindable = true }, &err);
	assert_false(hs_replay_run_to_event(replay, 5));
	for (int pass = 0; pass < 2; pass++) {
		assert_true(hs_replay_rewind(replay, &err));
		assert_true(hs_replay_run(replay));
		assert_true(hs_ending_is_complete(&replay->ending));
		assert_int_equal(replay->totals.heap.live_bytes, 8000);
	}
}

UNIT_TEST(a_pipe_is_read_again_only_if_that_was_asked_for)
{
	struct synthetic *trace = thousand_events();
	size_t size;
	const uint8_t *bytes = synthetic_bytes(trace, &size);
	hs_auto_close int spooled = scratch_pipe(bytes, size);
	expect_thousand_events_twice(spooled);

	hs_auto_close int once = scratch_pipe(bytes, size);
	hs_auto_replay struct hs_replay *replay = scratch_replay(once);
	struct hs_error err;
	assert_true(hs_replay_run(replay));
	assert_int_equal(replay->now.event, 1000);
	assert_false(hs_replay_rewind(replay, &err));
	synthetic_delete(trace);
}

UNIT_TEST(zstd_is_taken_off_files_and_pipes)
{
	struct synthetic *trace = thousand_events();
	size_t size;
	const uint8_t *bytes = synthetic_bytes(trace, &size);
	uint8_t packed[32 * HS_KIB];
	size_t first = ZSTD_compress(packed, sizeof(packed), bytes, size - 200, 1);
	size_t both = first + ZSTD_compress(packed + first, sizeof(packed) - first,
	                                    bytes + size - 200, 200, 1);

	hs_auto_close int file = scratch_file(packed, both);
	expect_thousand_events_twice(file);
	hs_auto_close int piped = scratch_pipe(packed, both);
	expect_thousand_events_twice(piped);

	hs_auto_close int cut = scratch_file(packed, both - 1);
	hs_auto_replay struct hs_replay *replay = scratch_replay(cut);
	hs_replay_run(replay);
	assert_int_equal(replay->ending.kind, HS_ENDING_CUT_SHORT);
	assert_in_range(replay->now.event, 1, 999);
	synthetic_delete(trace);
}

UNIT_TEST(events_come_before_the_pipe_ends_although_a_lane_is_idle)
{
	struct synthetic *trace =
		synthetic_new((struct synthetic_options){ .sparse_stamps = true });
	allocate_in_turn(trace, 2, 2);
	allocate_in_turn(trace, 1, 500);
	synthetic_flush(trace);

	size_t size;
	const uint8_t *bytes = synthetic_bytes(trace, &size);
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], bytes, size), size);

	/* This would block if the reader waited for more. */
	hs_auto_replay struct hs_replay *replay = scratch_replay(ends[0]);
	assert_false(hs_replay_run_to_event(replay, 502));
	close(ends[0]);
	close(ends[1]);
	synthetic_delete(trace);
}

static struct hs_process_record record_of(pid_t pid)
{
	static char boot_id[64];
	hs_auto_fclose FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
	assert_int_equal(fscanf(boot, "%63s", boot_id), 1);

	hs_auto_free char *path = hs_format("/proc/%d/stat", pid);
	hs_auto_fclose FILE *stat = fopen(path, "re");
	char field[64];
	for (int i = 0; i < 22; i++)
		assert_int_equal(fscanf(stat, "%63s", field), 1);
	return (struct hs_process_record){ .pid = (uint32_t)pid,
		                           .start_ticks = strtoull(field, NULL, 10),
		                           .boot_id = hs_text_of(boot_id) };
}

UNIT_TEST(a_process_runs_only_with_its_boot_and_start_and_not_as_a_zombie)
{
	struct hs_process_record process = record_of(getpid());
	assert_true(hs_process_is_running(&process));
	process.start_ticks++;
	assert_false(hs_process_is_running(&process));
	process.start_ticks--;
	process.boot_id = hs_text_of("00000000-0000-0000-0000-000000000000");
	assert_false(hs_process_is_running(&process));

	pid_t child = fork();
	if (child == 0)
		_exit(0);
	siginfo_t info;
	assert_int_equal(waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT), 0);
	process = record_of(child);
	assert_false(hs_process_is_running(&process));
	waitpid(child, NULL, 0);
}

static struct synthetic *running_trace(void)
{
	return synthetic_new((struct synthetic_options){
		.process = record_of(getpid()), .live = true, .buffer_bytes = 200 });
}

static void expect_rising_addresses(void *last, struct hs_replay *replay,
                                    const struct hs_live_block *block)
{
	(void)replay;
	assert_int_equal(block->address, *(uint64_t *)last += 32);
}

UNIT_TEST(following_gives_each_event_once)
{
	struct synthetic *trace = running_trace();
	hs_auto_replay struct hs_replay *replay = synthetic_open(trace);
	uint64_t last = 0;
	hs_replay_listen(replay,
	                 (struct hs_listener){ &last, .allocate = expect_rising_addresses });

	for (uint32_t round = 1; round < 30; round++) {
		allocate_in_turn(trace, 1 + round % 4, (uint64_t)round * 7);
		if (round % 5 == 0)
			synthetic_flush(trace);
		synthetic_path(trace);
		assert_true(hs_replay_run(replay));
		assert_int_equal(replay->ending.kind, HS_ENDING_RUNNING);
		assert_int_equal(replay->now.event, synthetic_next_stamp(trace) - 1);
		assert_true(hs_replay_follow(replay));
	}
	synthetic_exit(trace);
	synthetic_path(trace);
	assert_true(hs_replay_run(replay));
	assert_true(hs_ending_is_complete(&replay->ending));
	assert_false(hs_replay_follow(replay));
	synthetic_delete(trace);
}

UNIT_TEST(a_second_pass_over_a_growing_file_gives_the_same_events)
{
	struct synthetic *trace = running_trace();
	allocate_in_turn(trace, 2, 150);
	hs_auto_replay struct hs_replay *replay = synthetic_open(trace);
	hs_replay_run(replay);

	allocate_in_turn(trace, 3, 500);
	synthetic_flush(trace);
	synthetic_exit(trace);
	synthetic_path(trace);
	struct hs_error err;
	assert_true(hs_replay_rewind(replay, &err));
	hs_replay_run(replay);
	assert_int_equal(replay->now.event, 150);
	assert_int_equal(replay->ending.kind, HS_ENDING_RUNNING);
	synthetic_delete(trace);
}

UNIT_TEST(a_thousand_lanes_and_many_ended_threads_merge_in_order)
{
	struct synthetic *trace =
		synthetic_new((struct synthetic_options){ .live = true, .buffer_bytes = 256 });
	for (uint32_t serial = 1; serial <= 30000; serial++) {
		uint32_t lane = hs_mix(serial) % 1000;
		synthetic_thread(trace, lane, serial, "short");
		synthetic_allocate(trace, lane, (uint64_t)serial * 32, 8, STACK(0x10));
	}
	hs_auto_replay struct hs_replay *replay = synthetic_open(trace);
	uint64_t last = 0;
	hs_replay_listen(replay,
	                 (struct hs_listener){ &last, .allocate = expect_rising_addresses });
	hs_replay_run(replay);
	assert_int_equal(replay->totals.heap.live_blocks, 30000);
	assert_int_equal(replay->threads.count, 30001);
	synthetic_delete(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_refusal_says_what_the_file_is),
		cmocka_unit_test(the_process_is_known_before_any_event_is_read),
		cmocka_unit_test(an_exit_during_another_threads_write_is_complete),
		cmocka_unit_test(the_last_end_counts_but_none_overrules_stopped),
		cmocka_unit_test(a_kill_inside_a_hook_and_a_write_loses_no_other_event),
		cmocka_unit_test(
			a_killed_writer_of_a_pipe_gives_the_events_before_the_first_lost_one),
		cmocka_unit_test(many_missing_events_are_not_passed_over),
		cmocka_unit_test(a_pipe_is_read_again_only_if_that_was_asked_for),
		cmocka_unit_test(zstd_is_taken_off_files_and_pipes),
		cmocka_unit_test(events_come_before_the_pipe_ends_although_a_lane_is_idle),
		cmocka_unit_test(a_process_runs_only_with_its_boot_and_start_and_not_as_a_zombie),
		cmocka_unit_test(following_gives_each_event_once),
		cmocka_unit_test(a_second_pass_over_a_growing_file_gives_the_same_events),
		cmocka_unit_test(a_thousand_lanes_and_many_ended_threads_merge_in_order),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

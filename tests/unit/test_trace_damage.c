/* A trace that is cut, flipped or malformed gives a warning or a refusal, never another figure. */
#include "tests/unit/scratch.h"
#include "tests/unit/synthetic_trace.h"
#include "tests/unit/unit.h"

enum {
	EVENTS = 150,
	LANES = 3,
};

/* Event n allocates n bytes, so that a listener can tell whether one is missing. */
static struct synthetic *numbered_events(struct synthetic_options options)
{
	options.buffer_bytes = 96;
	struct synthetic *trace = synthetic_new(options);
	for (uint64_t n = 1; n <= EVENTS; n++) {
		uint32_t lane = (uint32_t)(n < LANES ? n : hs_mix(n / 4) % LANES);
		synthetic_set_time(trace, n / 16);
		synthetic_allocate(trace, lane, n * 64, n, STACK(0x10 + n % 2, 0x20));
		if (n % 60 == 0)
			synthetic_flush(trace);
	}
	synthetic_exit(trace);
	return trace;
}

struct outcome {
	bool complete;
	uint64_t events;
	uint64_t last_size;
	uint64_t passed_over;
};

static void check_numbered(void *context, struct hs_replay *replay,
                           const struct hs_live_block *block)
{
	struct outcome *outcome = context;
	assert_true(block->size > outcome->last_size);
	assert_int_equal(block->address, block->size * 64);
	assert_int_equal(replay->now.time_us, block->size / 16);
	uint32_t location = hs_stack_location(replay->stacks, block->stack);
	assert_int_equal(hs_location_get(replay->stacks, location).offset, 0x10 + block->size % 2);

	outcome->last_size = block->size;
	outcome->passed_over = block->size - ++outcome->events;
}

static struct outcome read_numbered(const uint8_t *bytes, size_t size, bool piped)
{
	struct outcome outcome = { 0 };
	hs_auto_close int fd = piped ? scratch_pipe(bytes, size) : scratch_file(bytes, size);
	hs_auto_replay struct hs_replay *replay = scratch_replay(fd);
	if (replay) {
		hs_replay_listen(replay,
		                 (struct hs_listener){ &outcome, .allocate = check_numbered });
		hs_replay_run(replay);
		outcome.complete =
			hs_ending_is_complete(&replay->ending) && !replay->ending.unfinished_events;

		const struct hs_replay first = *replay;
		struct hs_error err;
		if (hs_replay_rewind(replay, &err)) {
			hs_replay_run(replay);
			assert_int_equal(replay->ending.kind, first.ending.kind);
			assert_int_equal(replay->now.event, first.now.event);
		}
	}
	return outcome;
}

static const struct synthetic_options variants[] = {
	{ .live = true, .compressed = true },
	{ .live = false },
	{ .live = false, .sparse_stamps = true },
};

UNIT_TEST(a_cut_at_any_byte_gives_a_prefix_and_a_warning)
{
	for (size_t variant = 0; variant < HS_COUNT_OF(variants); variant++) {
		struct synthetic *trace = numbered_events(variants[variant]);
		size_t size;
		const uint8_t *bytes = synthetic_bytes(trace, &size);

		for (size_t cut = 0; cut <= size; cut++) {
			struct outcome outcome = read_numbered(bytes, cut, cut % 2);
			assert_int_equal(outcome.complete, cut == size);
			assert_int_equal(outcome.passed_over, 0);
			if (cut >= size - 1)
				assert_int_equal(outcome.events, EVENTS);
		}
		synthetic_delete(trace);
	}
}

UNIT_TEST(any_flipped_bit_gives_a_prefix_and_a_warning_or_changes_nothing)
{
	struct synthetic *trace = numbered_events(variants[0]);
	size_t size;
	const uint8_t *intact = synthetic_bytes(trace, &size);
	hs_auto_free uint8_t *bytes = memcpy(hs_alloc(size, 1), intact, size);

	size_t noticed = 0;
	for (size_t bit = 0; bit < size * 8; bit++) {
		bytes[bit / 8] ^= 1 << bit % 8;
		struct outcome outcome = read_numbered(bytes, size, hs_mix(bit) % 2);
		bytes[bit / 8] ^= 1 << bit % 8;

		assert_int_equal(outcome.passed_over, 0);
		assert_true(!outcome.complete || outcome.events == EVENTS);
		noticed += !outcome.complete;
	}
	/* The rest is padding, and the unused parts of LIVE blocks. */
	assert_true(noticed > size * 8 * 3 / 4);
	synthetic_delete(trace);
}

UNIT_TEST(any_missing_block_is_noticed_or_changes_nothing)
{
	struct synthetic *trace = numbered_events(variants[1]);
	size_t size;
	const uint8_t *intact = synthetic_bytes(trace, &size);
	hs_auto_free uint8_t *bytes = hs_alloc(size, 1);

	for (size_t start = sizeof(struct hs_file_header), end; start < size; start = end) {
		struct hs_stored_block block = { .offset = start };
		memcpy(&block.header, intact + start, sizeof(block.header));
		end = hs_stored_block_end(&block);
		memcpy(mempcpy(bytes, intact, start), intact + end, size - end);

		struct outcome outcome = read_numbered(bytes, size - (end - start), false);
		assert_true(!outcome.complete || outcome.events == EVENTS);
	}
	synthetic_delete(trace);
}

/* After one good event. */
static struct hs_ending ending_after(const uint64_t *varints, size_t count, size_t zero_varints)
{
	static uint8_t bytes[2 * HS_NOTE_MAX_BYTES];
	struct hs_writer out = { .next = bytes };
	for (size_t i = 0; i < count + zero_varints; i++)
		hs_put_varint(&out, i < count ? varints[i] : 0);

	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	synthetic_allocate(trace, 0, 0x100, 1, STACK(0x10));
	synthetic_raw(trace, 0, bytes, (size_t)(out.next - bytes));
	synthetic_exit(trace);

	hs_auto_replay struct hs_replay *replay = synthetic_open(trace);
	hs_replay_run(replay);
	assert_true(replay->totals.heap.allocations >= 1);
	synthetic_delete(trace);
	return (struct hs_ending){ .kind = replay->ending.kind };
}

#define HEAD(kind, value) ((uint64_t)(value) << 3 | HS_RECORD_##kind)
#define EXPECT(expected, zero_varints, ...)                                                      \
	do {                                                                                     \
		const uint64_t varints[] = { __VA_ARGS__ };                                      \
		assert_int_equal(ending_after(varints, HS_COUNT_OF(varints), zero_varints).kind, \
		                 HS_ENDING_##expected);                                          \
	} while (0)

UNIT_TEST(limits_hold_exactly)
{
	EXPECT(RECORDED, 2, HEAD(ALLOCATE, HS_MAX_STACK_SLOTS - 1));
	EXPECT(DAMAGED, 2, HEAD(ALLOCATE, HS_MAX_STACK_SLOTS));
	EXPECT(RECORDED, 1, HEAD(FREE, HS_MAX_CALLER_SLOTS - 1));
	EXPECT(DAMAGED, 1, HEAD(FREE, HS_MAX_CALLER_SLOTS));
	EXPECT(DAMAGED, 3, HEAD(STACK, HS_MAX_STACK_SLOTS));
	EXPECT(DAMAGED, 2, HEAD(CALLER, HS_MAX_CALLER_SLOTS));
	EXPECT(RECORDED, HS_MAX_DEPTH + 3, HEAD(STACK, 0), 0, 1, HS_MAX_DEPTH);
	EXPECT(DAMAGED, HS_MAX_DEPTH + 3, HEAD(STACK, 0), 0, 0, HS_MAX_DEPTH);
	EXPECT(RECORDED, HS_NOTE_MAX_BYTES, HEAD(NOTE, 99), HS_NOTE_MAX_BYTES);
	EXPECT(DAMAGED, HS_NOTE_MAX_BYTES + 1, HEAD(NOTE, 99), HS_NOTE_MAX_BYTES + 1);
}

UNIT_TEST(malformed_records_are_damage)
{
	EXPECT(DAMAGED, 1, HEAD(ALLOCATE, 0));
	EXPECT(DAMAGED, 0, HEAD(STACK, 0), 0, 2, 0);
	EXPECT(DAMAGED, 2, HEAD(STACK, 0), 3);
	EXPECT(DAMAGED, 1, HEAD(STACK, 0), 0, 0, 2);
	EXPECT(DAMAGED, 0, HEAD(CALLER, 0), HS_FN_LIMIT, 0);
	EXPECT(DAMAGED, 1, HEAD(NOTE, HS_NOTE_MARK), 2);
	EXPECT(DAMAGED, 0, HEAD(NOTE, HS_NOTE_MARK), 1, 5);
	EXPECT(DAMAGED, 0, HEAD(NOTE, HS_NOTE_FAILED), 5, 0, 0, HS_MAX_STACK_SLOTS);
	EXPECT(DAMAGED, 0, HEAD(TIME, -1), HEAD(TIME, -1), HEAD(TIME, -1));
}

UNIT_TEST(a_lane_out_of_range_and_a_second_process_are_damage)
{
	const struct hs_block_header labels[] = {
		{ .kind = HS_BLOCK_EVENTS, .stream = HS_MAX_LANES },
		{ .kind = HS_BLOCK_EVENTS, .position = 1 },
		{ .kind = HS_BLOCK_PROCESS },
	};
	for (size_t i = 0; i < HS_COUNT_OF(labels); i++) {
		struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
		size_t offset;
		synthetic_bytes(trace, &offset);
		synthetic_block(trace, labels[i], "\1\1\1", 3);

		hs_auto_replay struct hs_replay *replay = synthetic_open(trace);
		hs_replay_run(replay);
		assert_int_equal(replay->ending.kind, HS_ENDING_DAMAGED);
		assert_int_equal(replay->ending.offset, offset);
		synthetic_delete(trace);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_at_any_byte_gives_a_prefix_and_a_warning),
		cmocka_unit_test(any_flipped_bit_gives_a_prefix_and_a_warning_or_changes_nothing),
		cmocka_unit_test(any_missing_block_is_noticed_or_changes_nothing),
		cmocka_unit_test(limits_hold_exactly),
		cmocka_unit_test(malformed_records_are_damage),
		cmocka_unit_test(a_lane_out_of_range_and_a_second_process_are_damage),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

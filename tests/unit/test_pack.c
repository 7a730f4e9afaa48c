/* A packed or slim copy must play as its original does. */
#include "decoder/output/pack.h"
#include "tests/unit/scratch.h"
#include "tests/unit/synthetic_trace.h"

enum {
	LANES = 4,
	THREADS = 6,
	PLACES = 200,
};

struct writer {
	uint64_t seed;
	struct synthetic *trace;
	uint64_t time_us;
	uint32_t module_serial;
	bool live[PLACES];
	size_t detached[LANES]; /* A place plus one. */
};

static uint64_t draw(struct writer *out, uint64_t limit)
{
	return unit_random(&out->seed) % limit;
}

static uint64_t address_of(size_t place)
{
	return 0x550000 + 48 * place;
}

static void write_note(struct writer *out, uint32_t lane, struct synthetic_stack stack)
{
	const struct hs_call_note call = { .address = 4096 * draw(out, 8),
		                           .size = 4096 * (1 + draw(out, 3)),
		                           .caller = 0x1020,
		                           .pool = 7 };
	static const enum hs_note_type calls[] = { HS_NOTE_MAP, HS_NOTE_POOL_ALLOC };
	static const enum hs_note_type returns[] = { HS_NOTE_UNMAP, HS_NOTE_POOL_FREE };
	uint64_t choice = draw(out, 10);
	if (choice < 3) {
		synthetic_thread(out->trace, lane, 1 + (uint32_t)draw(out, THREADS), "worker");
	} else if (choice < 4) {
		out->module_serial++;
		synthetic_module(out->trace, lane, out->module_serial,
		                 out->module_serial % 2 ? "/a.so" : "/b.so", 0x1000, 0x1000);
	} else if (choice < 7) {
		synthetic_call(out->trace, lane, calls[choice % 2], call, stack);
	} else {
		synthetic_note(out->trace, lane,
		               (struct hs_note){ returns[choice % 2], .call = call });
	}
}

/* Few sizes and stacks, so that cohorts are large; and every irregularity now and then. */
static void write_event(struct writer *out, uint32_t lane, bool is_last)
{
	const uint64_t frames[] = { 0x1010 + 16 * draw(out, 2), 0x1800 + 0x1000 * draw(out, 2) };
	const struct synthetic_stack stack = { .frames = frames, .depth = 1 + draw(out, 2) };
	size_t place = draw(out, out->time_us / 8000 % 2 ? PLACES : 4);
	uint64_t address = address_of(place);
	uint64_t size = 8 << draw(out, 2);
	uint64_t choice = draw(out, 100);

	if (out->detached[lane]) {
		synthetic_reallocate(out->trace, lane, address_of(out->detached[lane] - 1), address,
		                     size, stack);
		out->detached[lane] = 0;
		out->live[place] = true;
	} else if (is_last) {
		return;
	} else if (choice < 3) {
		write_note(out, lane, stack);
	} else if (choice < 8) {
		synthetic_note(out->trace, lane,
		               (struct hs_note){ HS_NOTE_DETACH, .call.address = address });
		out->detached[lane] = place + 1;
		out->live[place] = false;
	} else if (choice < 12) {
		synthetic_reallocate(out->trace, lane, address - 48 * draw(out, 2), address, size,
		                     stack);
		out->live[place] = true;
	} else if (out->live[place] == (choice > 16)) {
		synthetic_free(out->trace, lane, address, frames[0]);
		out->live[place] = false;
	} else {
		synthetic_allocate(out->trace, lane, address, size, stack);
		out->live[place] = true;
	}
}

static void write_events(struct writer *out, size_t count)
{
	for (uint32_t lane = 0; count > 0; count--) {
		lane = draw(out, 8) ? lane : (uint32_t)draw(out, LANES);
		if (draw(out, 40) == 0)
			synthetic_set_time(out->trace, out->time_us += 1000);
		if (draw(out, 500) == 0)
			synthetic_flush(out->trace);
		write_event(out, lane, false);
	}
	for (uint32_t lane = 0; lane < LANES; lane++)
		write_event(out, lane, true);
}

/* All that a listener hears. */
struct transcript {
	bool has_addresses;
	uint64_t digest;
	struct hs_totals totals;
	struct hs_instant end;
	enum hs_ending_kind ending;
	enum hs_inheritance inheritance;
};

static void fold(struct transcript *heard, uint64_t value)
{
	heard->digest = hs_mix(heard->digest ^ value);
}

static void fold_location(struct transcript *heard, const struct hs_replay *replay, uint32_t id)
{
	struct hs_location location = hs_location_get(replay->stacks, id);
	fold(heard, location.offset);
	if (location.module && location.module->path)
		fold(heard, (uint8_t)location.module->path[1]);
}

static void hear_block(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct transcript *heard = context;
	const uint64_t values[] = { heard->has_addresses ? block->address : 0,
		                    block->size,
		                    block->time_us,
		                    block->function,
		                    block->inherited,
		                    replay->threads.items[block->thread].serial,
		                    replay->threads.items[replay->thread].serial,
		                    hs_replay_weight(replay, block).blocks,
		                    replay->now.event,
		                    replay->now.time_us };
	fold(heard, hs_hash_bytes(values, sizeof(values)));
	for (uint32_t stack = block->stack; !hs_stack_is_root(stack);
	     stack = hs_stack_parent(replay->stacks, stack))
		fold_location(heard, replay, hs_stack_location(replay->stacks, stack));
}

static void hear_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	hear_block(context, replay, freed->block);
	fold(context, freed->temporary * 2 + freed->implicit);
	fold_location(context, replay, freed->caller);
}

static struct transcript transcribe(const char *path, bool has_addresses)
{
	struct transcript heard = { .has_addresses = has_addresses };
	struct hs_error err;
	hs_auto_replay struct hs_replay *replay =
		hs_replay_open(path, (struct hs_replay_options){ 0 }, &err);
	assert_non_null(replay);

	/* The second pass is the one compared, so that rewinding is tested too. */
	hs_replay_run(replay);
	assert_true(hs_replay_rewind(replay, &err));
	hs_replay_listen(replay, (struct hs_listener){ &heard, .hears_inherited = true,
	                                               .allocate = hear_block, .free = hear_free });
	hs_replay_run(replay);
	heard.totals = replay->totals;
	heard.end = replay->now;
	heard.ending = replay->ending.kind;
	heard.inheritance = replay->inheritance;
	return heard;
}

static void assert_plays_as(int fd, const struct transcript *expected)
{
	const struct transcript heard = transcribe(scratch_path(fd), expected->has_addresses);
	assert_int_equal(heard.ending, expected->ending);
	assert_int_equal(heard.inheritance, expected->inheritance);
	assert_memory_equal(&heard.end, &expected->end, sizeof(heard.end));
	assert_memory_equal(&heard.totals, &expected->totals, sizeof(heard.totals));
	assert_int_equal(heard.digest, expected->digest);
}

/* `grower` may be NULL. Otherwise it records more after the trace has been read once. */
static int pack(const char *path, bool slim, struct writer *grower)
{
	struct hs_error err;
	hs_auto_replay struct hs_replay *replay =
		hs_replay_open(path, (struct hs_replay_options){ 0 }, &err);
	struct hs_pack packer = { .slim = slim };
	hs_pack_listen(&packer, replay);
	hs_replay_run(replay);
	if (grower) {
		write_events(grower, 300);
		synthetic_exit(grower->trace);
		synthetic_path(grower->trace);
	}

	int fd = scratch_file("", 0);
	hs_auto_fclose FILE *file = fdopen(dup(fd), "w");
	assert_true(hs_pack_write(&packer, replay, file, &err));
	hs_pack_free(&packer);

	return fd;
}

static struct writer random_trace(uint64_t round, struct hs_process_record process)
{
	process.sample_bytes = round & 8 ? 20 : 0;
	struct writer out = { .seed = round << 32 | process.trace_id };
	out.trace =
		synthetic_new((struct synthetic_options){ .process = process,
	                                                  .live = round & 1,
	                                                  .sparse_stamps = round & 2,
	                                                  .compressed = round & 4,
	                                                  .buffer_bytes = 16 + draw(&out, 2000) });
	write_events(&out, 2000);
	return out;
}

static void assert_copies_play_the_same(const char *path)
{
	hs_auto_free char *original = hs_strdup(path);
	for (int slim = 0; slim < 2; slim++) {
		const struct transcript expected = transcribe(original, !slim);
		hs_auto_close int once = pack(original, slim, NULL);
		assert_plays_as(once, &expected);
		hs_auto_close int twice = pack(scratch_path(once), false, NULL);
		assert_plays_as(twice, &expected);
	}
}

UNIT_TEST(copies_of_random_traces_play_the_same)
{
	for (uint64_t round = 0; round < 32; round++) {
		struct writer out = random_trace(round, (struct hs_process_record){ 0 });
		if (round < 16)
			synthetic_exit(out.trace);
		assert_copies_play_the_same(synthetic_path(out.trace));
		synthetic_delete(out.trace);
	}
}

UNIT_TEST(the_copy_of_a_cut_or_damaged_trace_says_so_and_has_the_same_events)
{
	for (uint64_t round = 0; round < 32; round++) {
		struct writer out = random_trace(round, (struct hs_process_record){ 0 });
		synthetic_exit(out.trace);
		size_t size;
		const uint8_t *bytes = synthetic_bytes(out.trace, &size);
		size_t at = size - 1 - draw(&out, 3000);
		hs_auto_close int fd = scratch_file(bytes, round < 16 ? at : size);
		if (round >= 16)
			assert_int_equal(pwrite(fd, &(uint8_t){ ~bytes[at] }, 1, (off_t)at), 1);
		assert_copies_play_the_same(scratch_path(fd));
		synthetic_delete(out.trace);
	}
}

UNIT_TEST(events_recorded_during_packing_stay_out)
{
	for (uint64_t round = 0; round < 16; round++) {
		bool slim = round % 2;
		struct writer out = random_trace(round | 1, (struct hs_process_record){ 0 });
		const struct transcript expected = transcribe(synthetic_path(out.trace), !slim);
		hs_auto_close int fd = pack(synthetic_path(out.trace), slim, &out);
		assert_plays_as(fd, &expected);
		synthetic_delete(out.trace);
	}
}

UNIT_TEST(the_copy_of_a_forked_child_needs_no_parent)
{
	for (uint64_t round = 0; round < 32; round++) {
		bool slim = round >= 16;
		struct writer parent =
			random_trace(round, (struct hs_process_record){ .trace_id = 1 });
		uint64_t stamp = synthetic_next_stamp(parent.trace);
		synthetic_exit(parent.trace);
		struct writer child = random_trace(
			round, (struct hs_process_record){
				       .trace_id = 2,
				       .origin = HS_ORIGIN_FORK,
				       .parent_trace = hs_text_of(synthetic_path(parent.trace)),
				       .parent_trace_id = 1,
				       .parent_stamp = stamp });
		synthetic_exit(child.trace);

		const struct transcript expected = transcribe(synthetic_path(child.trace), !slim);
		assert_true(expected.totals.inherited.at_fork.blocks > 0);
		hs_auto_close int once = pack(synthetic_path(child.trace), slim, NULL);
		synthetic_delete(parent.trace);
		synthetic_delete(child.trace);
		assert_plays_as(once, &expected);
		hs_auto_close int twice = pack(scratch_path(once), false, NULL);
		assert_plays_as(twice, &expected);
	}
}

static void hear_other_block(void *count, struct hs_replay *replay,
                             const struct hs_block_header *header, const void *payload)
{
	(void)replay;
	assert_int_equal(header->kind, 200);
	assert_memory_equal(payload, "later", header->plain_bytes);
	++*(int *)count;
}

UNIT_TEST(blocks_of_unknown_kinds_are_kept_unless_the_copy_is_slim)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	synthetic_block(trace, (struct hs_block_header){ .kind = 200 }, "later", 5);
	synthetic_exit(trace);
	for (int slim = 0; slim < 2; slim++) {
		int count = 0;
		hs_auto_close int fd = pack(synthetic_path(trace), slim, NULL);
		hs_auto_replay struct hs_replay *replay = scratch_replay(fd);
		hs_replay_listen(replay,
		                 (struct hs_listener){ &count, .other_block = hear_other_block });
		hs_replay_run(replay);
		assert_int_equal(count, !slim);
	}
	synthetic_delete(trace);
}

UNIT_TEST(a_slim_trace_of_many_blocks_plays_the_same)
{
	struct synthetic *trace =
		synthetic_new((struct synthetic_options){ .buffer_bytes = 1 << 16 });
	char name[4000];
	memset(name, 'x', sizeof(name));
	for (size_t i = 0; i < 2500; i++) {
		synthetic_allocate(trace, 0, address_of(i), i % 3, STACK(0x10, 0x20 + i % 7));
		synthetic_note(trace, 0,
		               (struct hs_note){ HS_NOTE_MARK, .name = { name, sizeof(name) } });
		synthetic_free(trace, 0, address_of(i / 2), 0x30);
	}
	synthetic_exit(trace);
	const struct transcript expected = transcribe(synthetic_path(trace), false);
	hs_auto_close int fd = pack(synthetic_path(trace), true, NULL);
	assert_plays_as(fd, &expected);
	synthetic_delete(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_of_random_traces_play_the_same),
		cmocka_unit_test(
			the_copy_of_a_cut_or_damaged_trace_says_so_and_has_the_same_events),
		cmocka_unit_test(events_recorded_during_packing_stay_out),
		cmocka_unit_test(the_copy_of_a_forked_child_needs_no_parent),
		cmocka_unit_test(blocks_of_unknown_kinds_are_kept_unless_the_copy_is_slim),
		cmocka_unit_test(a_slim_trace_of_many_blocks_plays_the_same),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

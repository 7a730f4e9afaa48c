/* What a forked child inherits. */
#include <sys/stat.h>

#include "tests/unit/synthetic_trace.h"
#include "tests/unit/unit.h"

static char folder[64];
static char warning[sizeof(struct hs_error)];

static int set_up(void **state)
{
	(void)state;
	warning[0] = '\0';
	snprintf(folder, sizeof(folder), "/tmp/heapscribe-fork.XXXXXX");
	return mkdtemp(folder) ? chdir(folder) : -1;
}

static int tear_down(void **state)
{
	(void)state;
	unlink("parent");
	unlink("child");
	unlink("grandchild");
	return rmdir(folder);
}

static struct synthetic *forked(uint64_t id, const char *parent_path, uint64_t parent_id,
                                uint64_t stamp)
{
	return synthetic_new((struct synthetic_options){
		.live = true,
		.process = { .trace_id = id,
	                     .origin = HS_ORIGIN_FORK,
	                     .parent_trace = hs_text_of(parent_path),
	                     .parent_trace_id = parent_id,
	                     .parent_stamp = stamp },
	});
}

static void save(struct synthetic *trace, const char *path)
{
	synthetic_exit(trace);
	synthetic_save(trace, path);
	synthetic_delete(trace);
}

/* The child inherits 0xa0 (1 byte), 0xb0 (20), 0xc0 (300) and a mapping. */
static void write_family(const char *recorded_path, uint64_t recorded_id, uint64_t extra_stamps)
{
	struct synthetic *parent = synthetic_new((struct synthetic_options){ .live = true });
	synthetic_module(parent, 0, 1, "/parent.so", 0x1000, 0x100);
	synthetic_allocate(parent, 0, 0xa0, 1, STACK(0x1010));
	synthetic_allocate(parent, 1, 0xb0, 20, STACK(0x1010));
	synthetic_call(parent, 0, HS_NOTE_MAP,
	               (struct hs_call_note){ .address = 8192, .size = 8192 }, STACK(0x1010));
	synthetic_allocate(parent, 0, 0xc0, 300, STACK(0x1010));
	struct synthetic *child =
		forked(2, recorded_path, recorded_id, synthetic_next_stamp(parent) + extra_stamps);
	synthetic_free(parent, 0, 0xc0, 0x1010);
	synthetic_allocate(parent, 1, 0xd0, 4000, STACK(0x1010));
	save(parent, "parent");

	synthetic_free(child, 0, 0xa0, 0x10);
	synthetic_reallocate(child, 0, 0xb0, 0xe0, 7, STACK(0x10));
	synthetic_note(
		child, 0,
		(struct hs_note){ HS_NOTE_UNMAP, .call = { .address = 8192, .size = 4096 } });
	struct synthetic *grandchild = forked(3, "child", 2, synthetic_next_stamp(child));
	save(child, "child");
	save(grandchild, "grandchild");
}

static void keep_warning(void *context, const char *message)
{
	(void)context;
	snprintf(warning, sizeof(warning), "%s", message);
}

static struct hs_replay *open_replay(const char *path)
{
	struct hs_error err;
	return hs_replay_open(path, (struct hs_replay_options){ .warner.warn = keep_warning },
	                      &err);
}

static void add_size(void *sum, struct hs_replay *replay, const struct hs_live_block *block)
{
	(void)replay;
	*(int64_t *)sum += (int64_t)block->size;
}

static void subtract_size(void *sum, struct hs_replay *replay, const struct hs_free *freed)
{
	(void)replay;
	*(int64_t *)sum -= (int64_t)freed->block->size;
}

UNIT_TEST(inherited_blocks_stand_beside_the_childs_own)
{
	write_family("parent", 1, 0);
	hs_auto_replay struct hs_replay *replay = open_replay("child");

	for (int pass = 0; pass < 2; pass++) {
		int64_t own = 0, all = 0;
		hs_replay_listen(replay, (struct hs_listener){ &own, .allocate = add_size,
		                                               .free = subtract_size });
		hs_replay_listen(replay, (struct hs_listener){ &all, true, .allocate = add_size,
		                                               .free = subtract_size });
		hs_replay_run(replay);
		assert_int_equal(own, 7);
		assert_int_equal(all, 7 - 21);

		const struct hs_totals *totals = &replay->totals;
		assert_int_equal(totals->heap.peak_bytes, 7);
		assert_int_equal(totals->heap.frees + totals->heap.unmatched_frees, 0);
		assert_int_equal(totals->inherited.at_fork.bytes, 321);
		assert_int_equal(totals->inherited.live.bytes, 300);
		assert_int_equal(totals->inherited.mapped_bytes_at_fork, 8192);
		assert_int_equal(totals->inherited.mapped_bytes, 4096);
		assert_int_equal(totals->mapped.all.peak_bytes, 0);
		assert_true(hs_replay_knows_every_block(replay));

		const struct hs_live_block *block = hs_replay_find_block(replay, 0xc0);
		uint32_t location = hs_stack_location(replay->stacks, block->stack);
		const struct hs_module *module = hs_location_get(replay->stacks, location).module;
		assert_true(block->inherited);
		assert_string_equal(module->path, "/parent.so");
		struct hs_error err;
		assert_true(hs_replay_rewind(replay, &err));
	}
	assert_string_equal(warning, "");
}

UNIT_TEST(ancestors_are_found_beside_a_moved_trace)
{
	write_family("/nonexistent/parent", 1, 0);
	hs_auto_replay struct hs_replay *replay = open_replay("./grandchild");
	hs_replay_run(replay);
	assert_int_equal(replay->inheritance, HS_INHERITS_KNOWN);
	assert_int_equal(replay->totals.inherited.at_fork.bytes, 307);
}

static void expect_unknown(const char *reason)
{
	hs_auto_replay struct hs_replay *replay = open_replay("child");
	hs_replay_run(replay);
	assert_non_null(strstr(warning, reason));
	assert_int_equal(replay->inheritance, HS_INHERITS_UNKNOWN);
	assert_false(hs_replay_knows_every_block(replay));
	assert_int_equal(replay->totals.inherited.at_fork.blocks, 0);
	assert_int_equal(replay->totals.heap.live_bytes, 7);
}

UNIT_TEST(a_parent_that_cannot_be_used_is_named_with_the_reason)
{
	write_family("parent", 99, 0);
	expect_unknown("another process");
	write_family("parent", 1, 100);
	expect_unknown("ends before the fork");
	write_family("", 1, 0);
	expect_unknown("not written to a file");
	write_family("child", 2, 0);
	hs_auto_replay struct hs_replay *circular = open_replay("child");
	hs_replay_run(circular);
	assert_int_equal(circular->inheritance, HS_INHERITS_UNKNOWN);

	write_family("parent", 1, 0);
	unlink("parent");
	expect_unknown("No such file");
	assert_int_equal(mkfifo("parent", 0600), 0);
	expect_unknown("not a regular file");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(inherited_blocks_stand_beside_the_childs_own),
		TEST(ancestors_are_found_beside_a_moved_trace),
		TEST(a_parent_that_cannot_be_used_is_named_with_the_reason),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

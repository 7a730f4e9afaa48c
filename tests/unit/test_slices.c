/* Slices whose step has doubled on the way equal those that had the longer step from the start. */
#include "decoder/analysis/slices.h"
#include "tests/unit/analysed.h"
#include "tests/unit/unit.h"

enum {
	SLOTS = 40,
	DURATION_US = 64000,
};

static struct synthetic *random_trace(unsigned seed)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	bool is_live[SLOTS] = { 0 };
	for (uint64_t time_us = 0; time_us < DURATION_US;
	     time_us += (uint64_t)rand_r(&seed) % 200) {
		const uint64_t slot = (uint64_t)rand_r(&seed) % SLOTS;
		synthetic_set_time(trace, time_us);
		if (rand_r(&seed) % 200 == 0)
			synthetic_note(
				trace, 0,
				(struct hs_note){ HS_NOTE_MARK, .name = hs_text_of("mark") });
		if (is_live[slot])
			synthetic_free(trace, 0, 0x1000 * (slot + 1), 0x10);
		else
			synthetic_allocate(trace, 0, 0x1000 * (slot + 1),
			                   1 + (uint64_t)rand_r(&seed) % 999,
			                   STACK(0x10 + slot % 7));
		is_live[slot] = !is_live[slot];
	}
	return trace;
}

/* Does not depend on the order of the cells. */
static uint64_t digest_of(const struct hs_slices *slices)
{
	uint64_t digest = 0;
	hs_vector_for_each(cell, &slices->cells) {
		const uint64_t figures =
			cell->allocations + (cell->allocated_bytes << 8) + (cell->temporary << 20) +
			((uint64_t)cell->live_blocks << 28) + ((uint64_t)cell->live_bytes << 34) +
			((uint64_t)cell->peak_bytes << 46);
		digest += figures * hs_mix(hs_pair_key(cell->stack,
		                                       (uint32_t)cell->born << 16 | cell->slice));
	}
	hs_vector_for_each(slice, &slices->list)
		digest = hs_mix(digest ^ slice->end.time_us ^ slice->peak_bytes << 20 ^
		                slice->peak.event << 44);
	return digest;
}

static void doubling_loses_nothing(void **state)
{
	(void)state;
	for (unsigned seed = 1; seed <= 20; seed++) {
		struct synthetic *trace = random_trace(seed);
		struct analysed analysed;
		analysed_open(&analysed, trace);
		struct hs_slices doubled = { &analysed.filter, 1000, 40 * seed,
			                     .longest_step_us = 8000 };
		analysed_listen(&analysed, hs_slices_listener(&doubled));
		hs_replay_run(analysed.replay);
		assert_true(doubled.step_us > 1000 || seed > 10);

		struct hs_error err;
		assert_true(hs_replay_rewind(analysed.replay, &err));
		struct hs_slices direct = { &analysed.filter, doubled.step_us,
			                    .most_cells = SIZE_MAX };
		analysed_listen(&analysed, hs_slices_listener(&direct));
		hs_replay_run(analysed.replay);
		assert_int_equal(doubled.list.count, direct.list.count);
		assert_int_equal(digest_of(&doubled), digest_of(&direct));

		hs_slices_free(&doubled);
		hs_slices_free(&direct);
		analysed_close(&analysed);
		synthetic_delete(trace);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(doubling_loses_nothing) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Random events, analysed in one pass and again by brute force from the whole list of them. */
#include "decoder/analysis/growth.h"
#include "decoder/analysis/ledger.h"
#include "decoder/analysis/timeline.h"
#include "decoder/profile/diff.h"
#include "tests/unit/analysed.h"
#include "tests/unit/unit.h"

enum {
	SEEDS = 24,
	MOST_STEPS = 6000,
	SLOTS = 60,
	LINES = 6,
	CALLERS = 3,
	CODE = 0x400000,
	NEVER = MOST_STEPS + 1,
};

/* A step makes a block, ends one, does both (a realloc) or neither (a mark). */
struct step {
	uint64_t event;
	uint64_t time_us;
	unsigned line;
	bool is_mark;
	bool allocates;
	uint64_t size;
	size_t freed_by;      /* The step that ends its block, or NEVER. */
	size_t frees;         /* The step whose block it ends, or NEVER. */
	uint64_t held[LINES]; /* After it. */
	uint64_t heap;
};

static struct step steps[MOST_STEPS];
static size_t step_count;
static unsigned caller_count; /* So many stacks end in each line. */

static void record_step(struct synthetic *trace, size_t index, size_t *slots, uint64_t *seed)
{
	struct step *step = &steps[index];
	size_t slot = unit_random(seed) % SLOTS;
	uint64_t address = 0x7000000 + slot * 0x10000;
	uint64_t code = CODE + step->line * 16 + 8;
	const struct synthetic_stack stack =
		STACK(code, CODE + 0x1000 + unit_random(seed) % caller_count * 16);

	if (step->is_mark) {
		synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_MARK, .name = hs_text_of("m") });
		return;
	}
	step->frees = slots[slot];
	step->allocates = step->frees == NEVER || unit_random(seed) % 3 == 0;
	slots[slot] = step->allocates ? index : NEVER;
	if (step->frees == NEVER) {
		synthetic_allocate(trace, 0, address, step->size, stack);
		return;
	}
	steps[step->frees].freed_by = index;
	if (step->allocates)
		synthetic_reallocate(trace, 0, address, address, step->size, stack);
	else
		synthetic_free(trace, 0, address, code);
}

static struct synthetic *make_up(uint64_t seed)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	size_t slots[SLOTS];
	uint64_t time_us = 0, longest_pause_us = (uint64_t)10 << unit_random(&seed) % 24;

	for (size_t i = 0; i < SLOTS; i++)
		slots[i] = NEVER;
	synthetic_module(trace, 0, 1, "/nonexistent/model", CODE, 0x10000);
	step_count = 1 + unit_random(&seed) % MOST_STEPS;
	for (size_t i = 0; i < step_count; i++) {
		time_us += unit_random(&seed) % 20 ? 0 : unit_random(&seed) % longest_pause_us;
		steps[i] = (struct step){ .time_us = time_us, .freed_by = NEVER, .frees = NEVER };
		steps[i].line = unit_random(&seed) % LINES;
		steps[i].is_mark = unit_random(&seed) % 300 == 0;
		steps[i].size = unit_random(&seed) % 5000;
		synthetic_set_time(trace, time_us);
		record_step(trace, i, slots, &seed);
	}

	for (size_t i = 0; i < step_count; i++) {
		for (size_t j = i; steps[i].allocates && j < HS_MIN(steps[i].freed_by, step_count);
		     j++) {
			steps[j].held[steps[i].line] += steps[i].size;
			steps[j].heap += steps[i].size;
		}
	}
	return trace;
}

static void number_steps(void *context, struct hs_replay *replay, const struct hs_module_load *load)
{
	(void)context;
	(void)load;
	for (size_t i = 0; i < step_count; i++)
		steps[i].event = replay->now.event + 1 + i;
}

static void for_each_seed(void (*check)(struct analysed *analysed), unsigned callers)
{
	caller_count = callers;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct synthetic *trace = make_up(seed << 32);
		struct analysed analysed;
		analysed_open(&analysed, trace);
		analysed_listen(&analysed, (struct hs_listener){ .module_load = number_steps });
		check(&analysed);
		analysed_close(&analysed);
		synthetic_delete(trace);
	}
}

static unsigned line_of(struct hs_frame frame)
{
	return (unsigned)(frame.offset / 16);
}

static void check_points(const hs_timeline_points *points, enum hs_axis axis)
{
	uint64_t heap = 0;
	const struct step *step = steps;

	for (size_t i = 0; i < points->count; i++) {
		uint64_t end = i + 1 < points->count ? points->items[i + 1].start : UINT64_MAX;
		uint64_t highest = heap, allocated = 0;
		for (; step < steps + step_count &&
		       (axis == HS_AXIS_TIME ? step->time_us : step->event) < end;
		     step++) {
			heap = step->heap;
			highest = HS_MAX(highest, heap);
			allocated += step->allocates ? step->size : 0;
		}
		assert_int_equal(points->items[i].highest.heap_bytes, highest);
		assert_int_equal(points->items[i].last.heap_bytes, heap);
		assert_int_equal(points->items[i].allocated.bytes, allocated);
	}
}

static void check_phases(const struct hs_phases *phases)
{
	size_t start = 0;
	hs_vector_for_each(phase, &phases->list) {
		size_t end = start;
		while (end < step_count && !steps[end].is_mark)
			end++;
		uint64_t left = 0, live = 0, peak = start ? steps[start - 1].heap : 0;
		for (const struct step *step = steps + start; step < steps + end; step++) {
			peak = HS_MAX(peak, step->heap);
			left += step->allocates && step->freed_by > end ? step->size : 0;
			live += step->allocates && step->freed_by == NEVER ? step->size : 0;
		}
		assert_int_equal(phase->peak_bytes, peak);
		assert_int_equal(phase->left.bytes, left);
		assert_int_equal(phase->live.bytes, live);
		start = end + 1;
	}
	assert_int_equal(start, step_count + 1);
}

static void check_timeline(struct analysed *analysed)
{
	hs_auto_timeline struct hs_timeline *timeline = hs_timeline_new();
	analysed_listen(analysed, hs_timeline_listener(timeline));
	/* Finishing on the way must change nothing. */
	hs_replay_run_to_event(analysed->replay, step_count / 2);
	hs_timeline_finish(timeline, analysed->replay, &analysed->filter, analysed->replay->now);
	hs_replay_run(analysed->replay);
	hs_timeline_finish(timeline, analysed->replay, &analysed->filter, analysed->replay->now);

	for (enum hs_axis axis = 0; axis < HS_AXIS_COUNT; axis++) {
		for (size_t most = 1; most < 10000; most *= 7) {
			hs_timeline_points points = hs_timeline_resample(timeline, axis, most);
			assert_in_range(points.count, 1, most);
			check_points(&points, axis);
			hs_vector_free(&points);
		}
	}
	assert_int_equal(timeline->peak.event, analysed->replay->totals.heap.peak.event);
	check_phases(&timeline->phases);
}

/* An `old_line` of LINES stands for any. */
static struct hs_ledger_amounts amounts_of(enum hs_ledger_section section, unsigned line,
                                           unsigned old_line)
{
	struct hs_ledger_amounts amounts = { 0 };
	for (const struct step *step = steps; step < steps + step_count; step++) {
		const struct step *old = step->frees == NEVER ? NULL : &steps[step->frees];
		enum hs_ledger_section kind = !old              ? HS_LEDGER_ALLOCATIONS
		                              : step->allocates ? HS_LEDGER_REALLOCATIONS
		                                                : HS_LEDGER_DEALLOCATIONS;
		if (step->is_mark || kind != section || step->line != line ||
		    (old && old_line != LINES && old->line != old_line))
			continue;
		amounts.events++;
		amounts.allocated_bytes += step->allocates ? step->size : 0;
		amounts.freed_bytes += old ? old->size : 0;
	}
	return amounts;
}

static void check_row(const struct hs_ledger *ledger, enum hs_ledger_section section,
                      const struct hs_ledger_row *row)
{
	unsigned line = line_of(ledger->lines.items[row->line]);
	struct hs_ledger_amounts expected = amounts_of(section, line, LINES);
	assert_memory_equal(&row->amounts, &expected, sizeof(expected));

	uint64_t overridden = 0;
	hs_vector_for_each(override, &row->overrides) {
		expected = amounts_of(section, line, line_of(ledger->lines.items[override->line]));
		assert_memory_equal(&override->amounts, &expected, sizeof(expected));
		overridden += expected.events;
	}
	assert_int_equal(overridden, section == HS_LEDGER_ALLOCATIONS ? 0 : row->amounts.events);
}

static void check_ledger(struct analysed *analysed)
{
	hs_auto_ledger struct hs_ledger ledger = { 0 };
	analysed_listen(analysed, hs_ledger_listener(&ledger));
	hs_replay_run(analysed->replay);
	hs_ledger_finish(&ledger, &analysed->filter);

	size_t counted = 0;
	for (enum hs_ledger_section section = 0; section < HS_LEDGER_SECTIONS; section++) {
		uint64_t most = UINT64_MAX;
		hs_vector_for_each(row, &ledger.rows[section]) {
			check_row(&ledger, section, row);
			assert_in_range(row->amounts.events, 1, most);
			counted += most = row->amounts.events;
		}
	}
	for (size_t i = 0; i < step_count; i++)
		counted += steps[i].is_mark;
	assert_int_equal(counted, step_count);

	const struct step *last = &steps[step_count - 1];
	hs_vector_for_each(holding, &ledger.holdings)
		assert_int_equal(holding->live.bytes,
		                 last->held[line_of(ledger.lines.items[holding->line])]);
	assert_int_equal(ledger.live.bytes, last->heap);
}

static uint64_t floor_of(unsigned line, uint64_t from_us, uint64_t to_us)
{
	uint64_t floor = 0;
	for (const struct step *step = steps; step < steps + step_count && step->time_us < to_us;
	     step++)
		floor = step->time_us < from_us ? step->held[line]
		                                : HS_MIN(floor, step->held[line]);
	return floor;
}

static void check_growth(struct analysed *analysed)
{
	hs_auto_growth struct hs_growth growth = { 0 };
	analysed_listen(analysed, hs_growth_listener(&growth));
	hs_replay_run(analysed->replay);
	uint64_t now_us = analysed->replay->now.time_us;
	hs_growing_sites sites =
		hs_growth_rank(&growth, analysed->replay, &analysed->filter, now_us);
	uint64_t slice_us = hs_growth_slice_us(&growth);
	assert_int_equal(growth.slice_count, now_us / slice_us);

	uint64_t held = 0;
	hs_vector_for_each(site, &sites) {
		unsigned line = line_of(hs_allocating_frame(analysed->stacks, site->stack));
		for (size_t i = 0; i < growth.slice_count; i++)
			assert_int_equal(site->floors[i],
			                 floor_of(line, i * slice_us, (i + 1) * slice_us));

		uint64_t ages[HS_GROWTH_AGES] = { 0 };
		for (const struct step *step = steps; step < steps + step_count; step++) {
			if (step->allocates && step->freed_by == NEVER && step->line == line)
				ages[(now_us - step->time_us) / hs_growth_age_step_us(now_us)] +=
					step->size;
		}
		for (size_t i = 0; i < HS_GROWTH_AGES; i++)
			assert_int_equal(site->ages[i].bytes, ages[i]);
		held += site->live.bytes;
	}
	assert_int_equal(held, steps[step_count - 1].heap);
	hs_growing_sites_free(&sites);
}

static void check_diff(struct analysed *analysed)
{
	hs_auto_profile_sites struct hs_profile_sites sites = hs_profile_sites_new();
	hs_auto_profile struct hs_profile old = { 0 };
	hs_auto_profile struct hs_profile new = { 0 };
	const struct step *moments[HS_SIDES] = { &steps[step_count / 200], &steps[step_count - 1] };

	analysed_listen(analysed, hs_sites_listener(sites.kinds));
	while (!analysed->replay->modules.files.count)
		hs_replay_run_to_event(analysed->replay, analysed->replay->now.event + 1);
	hs_replay_run_to_event(analysed->replay, moments[HS_OLD]->event);
	old = hs_profile_take(&sites, analysed->replay, &analysed->filter, HS_PROFILE_OF_MOMENT);
	hs_replay_run(analysed->replay);
	new = hs_profile_take(&sites, analysed->replay, &analysed->filter, HS_PROFILE_OF_MOMENT);

	hs_auto_diff struct hs_diff diff = hs_diff_match(&old, &new);
	uint64_t held[HS_SIDES][LINES] = { 0 };
	assert_int_equal(diff.changes.count, new.sites.count);
	hs_vector_for_each(change, &diff.changes) {
		uint32_t stack = change->site[HS_NEW]->stack;
		assert_true(!change->site[HS_OLD] || change->site[HS_OLD]->stack == stack);
		for (enum hs_side side = 0; side < HS_SIDES; side++)
			held[side][line_of(hs_allocating_frame(analysed->stacks, stack))] +=
				change->figures[side].live_bytes;
	}
	for (enum hs_side side = 0; side < HS_SIDES; side++)
		assert_memory_equal(held[side], moments[side]->held, sizeof(held[side]));
}

UNIT_TEST(timeline_agrees_with_the_model)
{
	for_each_seed(check_timeline, CALLERS);
}

UNIT_TEST(ledger_agrees_with_the_model)
{
	for_each_seed(check_ledger, CALLERS);
}

UNIT_TEST(growth_agrees_with_the_model)
{
	for_each_seed(check_growth, 1);
}

UNIT_TEST(diff_of_two_moments_agrees_with_the_model)
{
	for_each_seed(check_diff, CALLERS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timeline_agrees_with_the_model),
		cmocka_unit_test(ledger_agrees_with_the_model),
		cmocka_unit_test(growth_agrees_with_the_model),
		cmocka_unit_test(diff_of_two_moments_agrees_with_the_model),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

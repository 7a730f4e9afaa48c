/* Which trend each shape of memory use is given. */
#include "decoder/analysis/growth.h"
#include "tests/unit/analysed.h"
#include "tests/unit/unit.h"

enum {
	TICKS = 1000,
	BLOCK_BYTES = 1000,
	MOST_BLOCKS = 5000,
};

enum shape {
	VECTOR,
	FAST_LEAK,
	LATE_LEAK,
	CACHE_THEN_LEAK,
	SLOW_LEAK,
	LATE_CACHE,
	SLOW_CACHE,
	CACHE,
	FULL_VECTOR,
	FLUSHED_CACHE,
	CHURN,
	SHAPES,
};

static size_t capacity_for(size_t count)
{
	size_t capacity = 1;
	while (capacity < count)
		capacity *= 2;
	return capacity;
}

static size_t blocks_held(enum shape shape, size_t tick)
{
	const size_t blocks[SHAPES] = {
		[VECTOR] = capacity_for(tick * 3),
		[FULL_VECTOR] = capacity_for(HS_MIN(tick, 300) * 3),
		[FAST_LEAK] = tick * 2,
		[LATE_LEAK] = tick > 600 ? tick - 600 : 0,
		[CACHE_THEN_LEAK] = HS_MIN(tick * 40, 4000) + tick / 2,
		[SLOW_LEAK] = tick / 10,
		[LATE_CACHE] = tick > 850 ? 4500 : 0,
		[SLOW_CACHE] = HS_MIN(tick, 700) * 5,
		[CACHE] = HS_MIN(tick * 100, MOST_BLOCKS),
		[FLUSHED_CACHE] = tick % 334,
		[CHURN] = 20 + tick % 2 * 10,
	};
	return blocks[shape];
}

static struct synthetic *make_up(uint64_t tick_us, bool shuts_down)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	size_t held[SHAPES] = { 0 };

	for (size_t tick = 0; tick < (size_t)TICKS + shuts_down; tick++) {
		synthetic_set_time(trace, tick * tick_us);
		for (enum shape shape = 0; shape < SHAPES; shape++) {
			uint64_t base = (uint64_t)(shape + 1) << 32;
			size_t wanted = tick < TICKS ? blocks_held(shape, tick) : 0;
			while (held[shape] < wanted)
				synthetic_allocate(trace, 0, base + held[shape]++ * 1024,
				                   BLOCK_BYTES, STACK(0x1000 + shape));
			while (held[shape] > wanted)
				synthetic_free(trace, 0, base + --held[shape] * 1024, 0x2000);
		}
	}
	return trace;
}

/* It ranks again and again on the way, as one that follows a running process does. */
static void check_ranking(uint64_t tick_us, bool shuts_down)
{
	static const double blocks_per_tick[] = { 4.096, 2, 1, 0.5, 0.1 };
	struct synthetic *trace = make_up(tick_us, shuts_down);
	struct analysed analysed;
	hs_auto_growth struct hs_growth growth = { 0 };
	hs_growing_sites sites = { 0 };

	analysed_open(&analysed, trace);
	analysed_listen(&analysed, hs_growth_listener(&growth));
	for (bool ended = false; !ended;) {
		ended = hs_replay_run_to_event(analysed.replay, analysed.replay->now.event + 9000);
		hs_growing_sites_free(&sites);
		sites = hs_growth_rank(&growth, analysed.replay, &analysed.filter,
		                       analysed.replay->now.time_us);
	}

	assert_int_equal(sites.count, shuts_down ? LATE_CACHE : SHAPES);
	for (size_t i = 0; i < sites.count; i++) {
		const struct hs_growing_site *site = &sites.items[i];
		enum shape shape =
			hs_allocating_frame(analysed.stacks, site->stack).offset - 0x1000;
		assert_int_equal(site->trend == HS_TREND_STEADY, shape < LATE_CACHE);
		if (shape == CACHE || shape == LATE_CACHE)
			assert_int_equal(site->trend,
			                 shape == CACHE ? HS_TREND_LEVELLED : HS_TREND_UNEVEN);
		if (shape >= LATE_CACHE)
			continue;
		assert_int_equal(shape, i);
		double truth = blocks_per_tick[shape] * BLOCK_BYTES * 1e6 / (double)tick_us;
		assert_in_range((uint64_t)(site->bytes_per_second / truth * 100), 75, 110);
	}
	hs_growing_sites_free(&sites);
	analysed_close(&analysed);
	synthetic_delete(trace);
}

UNIT_TEST(leaks_rank_above_caches_however_long_the_run)
{
	for (uint64_t tick_us = 100; tick_us < 1000000000; tick_us *= 7)
		check_ranking(tick_us, false);
}

UNIT_TEST(a_shutdown_that_frees_everything_hides_no_leak)
{
	for (uint64_t tick_us = 128; tick_us < 1000000; tick_us *= 7)
		check_ranking(tick_us, true);
}

/* The one site of a trace, without its shares. It deletes the trace. */
static struct hs_growing_site only_site(struct synthetic *trace)
{
	struct analysed analysed;
	hs_auto_growth struct hs_growth growth = { 0 };
	analysed_open(&analysed, trace);
	analysed_listen(&analysed, hs_growth_listener(&growth));
	hs_replay_run(analysed.replay);
	hs_growing_sites sites = hs_growth_rank(&growth, analysed.replay, &analysed.filter,
	                                        analysed.replay->now.time_us);

	assert_int_equal(sites.count, 1);
	struct hs_growing_site site = sites.items[0];
	site.shares = (hs_shares){ 0 };
	hs_growing_sites_free(&sites);
	analysed_close(&analysed);
	synthetic_delete(trace);
	return site;
}

/* Bursts that each keep a block, at paces that vary, the last one slow. Returns their time. */
static uint64_t add_bursts(struct synthetic *trace, uint64_t *seed)
{
	enum {
		BURSTS = 12,
		BURST_BLOCKS = 32,
	};
	uint64_t now_us = 0;
	for (uint64_t burst = 0; burst < BURSTS; burst++) {
		const uint64_t step_us =
			(burst == BURSTS - 1 ? 1000 : 300) * (2 + unit_random(seed) % 3);
		for (uint64_t i = 0; i < BURST_BLOCKS; i++) {
			synthetic_set_time(trace, now_us += step_us);
			synthetic_allocate(trace, 0, 0x100000 + i * 1024, BLOCK_BYTES,
			                   STACK(0x1000));
		}
		synthetic_allocate(trace, 0, 0x200000 + burst * 1024, BLOCK_BYTES, STACK(0x1000));
		for (uint64_t i = 0; i < BURST_BLOCKS; i++)
			synthetic_free(trace, 0, 0x100000 + i * 1024, 0x2000);
	}
	return now_us;
}

UNIT_TEST(the_end_of_the_last_burst_is_no_shutdown)
{
	for (uint64_t seed = 0, round = 0; round < 200; round++) {
		struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
		const uint64_t busy_us = add_bursts(trace, &seed);
		const uint64_t idle_us = round % 2 * 2 * busy_us;
		synthetic_set_time(trace, busy_us + idle_us);
		synthetic_allocate(trace, 0, 0x5000, 1, STACK(0x3000));
		synthetic_free(trace, 0, 0x5000, 0x2000);

		const struct hs_growing_site site = only_site(trace);
		assert_int_equal(site.freed_us, 0);
		if (site.trend != HS_TREND_STEADY)
			continue;
		assert_int_equal(idle_us, 0);
		const double truth = (double)site.live.bytes * 1e6 / (double)busy_us;
		assert_in_range((uint64_t)(site.bytes_per_second / truth * 100), 40, 200);
	}
}

UNIT_TEST(a_shutdown_may_leave_a_little_of_a_late_leak)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	for (uint64_t tick = 600; tick < TICKS; tick++) {
		synthetic_set_time(trace, tick * 1000);
		synthetic_allocate(trace, 0, tick * 1024, BLOCK_BYTES, STACK(0x1000));
	}
	for (uint64_t tick = 610; tick < TICKS; tick++) {
		synthetic_set_time(trace, TICKS * 1000 + (tick - 610) * 200);
		synthetic_free(trace, 0, tick * 1024, 0x2000);
	}

	const struct hs_growing_site site = only_site(trace);
	assert_int_equal(site.trend, HS_TREND_STEADY);
	assert_in_range(site.freed_us, 950000, 1050000);
}

UNIT_TEST(a_buffer_that_is_resized_bit_by_bit_grows_steadily)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	synthetic_allocate(trace, 0, 0x5000, 1, STACK(0x1000));
	for (uint64_t tick = 1; tick <= TICKS; tick++) {
		synthetic_set_time(trace, tick * 1000);
		synthetic_reallocate(trace, 0, 0x5000, 0x5000, tick * 64, STACK(0x1000));
	}

	const struct hs_growing_site site = only_site(trace);
	assert_int_equal(site.trend, HS_TREND_STEADY);
	assert_in_range((uint64_t)site.bytes_per_second, 63900, 64000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(leaks_rank_above_caches_however_long_the_run),
		cmocka_unit_test(a_shutdown_that_frees_everything_hides_no_leak),
		cmocka_unit_test(the_end_of_the_last_burst_is_no_shutdown),
		cmocka_unit_test(a_shutdown_may_leave_a_little_of_a_late_leak),
		cmocka_unit_test(a_buffer_that_is_resized_bit_by_bit_grows_steadily),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

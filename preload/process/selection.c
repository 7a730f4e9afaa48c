#include "preload/process/selection.h"

#include "preload/base/wiped_on_fork.h"
#include "preload/process/environment.h"
#include "preload/process/process.h"
#include "preload/process/sampled_set.h"
#include "preload/record/clock.h"
#include "preload/record/trace.h"

enum {
	MAX_COUNTDOWN_BYTES = 16 * HS_KIB
};

HS_THREAD_LOCAL uint64_t hs_bytes_to_skip;

/*
 * The distance to the next sample is split into countdowns of hs_bytes_to_skip, because a thread
 * sees the clock and the requests only when one runs out. Each is about as long as all earlier ones
 * of the same tick together: a busy thread seldom takes the slow path, and a quiet one takes it at
 * every allocation.
 */
static HS_THREAD_LOCAL struct {
	uint64_t random_state; /* 0 until the thread has drawn its first distance. */
	uint64_t bytes_after_countdown;
	uint64_t countdown_bytes;
	uint64_t tick;
	uint32_t generation; /* A later attach may sample at another interval. */
} sampler;

static _Atomic uint64_t seeded_threads;

static atomic_bool is_paused;
static atomic_bool has_ever_recorded;

static bool is_sampled(enum hs_allocation_kind kind)
{
	return hs_environment.settings.sample_bytes && kind == HS_ALLOCATION_HEAP;
}

void hs_selection_start(void)
{
	is_paused = hs_environment.settings.paused;
	has_ever_recorded = !is_paused;
	if (is_sampled(HS_ALLOCATION_HEAP))
		hs_sampled_set_start();
}

void hs_selection_after_fork(void)
{
	/* Draw anew, or the child would sample the same blocks as its parent and its siblings. */
	sampler.random_state = hs_bytes_to_skip = 0;
}

static void write_pause_state(struct hs_lane_writer *lane, bool paused)
{
	hs_lane_note(lane, &(struct hs_note){ .type = paused ? HS_NOTE_PAUSE : HS_NOTE_RESUME });
	struct hs_control *control = hs_trace_control();
	if (control)
		control->state = paused ? HS_CONTROL_PAUSED : HS_CONTROL_RECORDING;
}

void hs_selection_announce(struct hs_lane_writer *lane)
{
	if (is_paused)
		write_pause_state(lane, true);
}

void hs_selection_set_paused(struct hs_lane_writer *lane, bool paused)
{
	if (paused == is_paused)
		return;
	/* Frees since the last pause did not look at the set, so it is out of date. */
	if (paused)
		hs_unrecorded_set_clear();

	write_pause_state(lane, paused);
	has_ever_recorded = true;
	is_paused = paused;
	hs_epoch_raise();
}

struct hs_selection hs_selection_now(void)
{
	bool paused = is_paused;
	return (struct hs_selection){ paused || is_sampled(HS_ALLOCATION_HEAP), paused };
}

/* ln(number / 2^53), for a number from 1 to 2^53. The program may not have libm. */
static double log_of_fraction(uint64_t number)
{
	int exponent = 63 - __builtin_clzll(number);
	double mantissa = (double)number / (double)((uint64_t)1 << exponent);

	/* ln m = 2 atanh((m - 1) / (m + 1)), and that argument is below a third. */
	double z = (mantissa - 1) / (mantissa + 1);
	double sum = 0;
	for (int odd = 25; odd > 0; odd -= 2)
		sum = sum * z * z + 1.0 / odd;
	return 2 * z * sum + (exponent - 53) * 0.6931471805599453;
}

/* Exponential distances have no memory, so a block's chance depends on its size alone. */
static uint64_t draw_distance(void)
{
	uint64_t uniform = (hs_mix(sampler.random_state++) >> 11) + 1;
	double distance = -log_of_fraction(uniform) * (double)hs_environment.settings.sample_bytes;
	return distance > 0 ? (uint64_t)distance : 0;
}

static uint64_t seed_for_thread(void)
{
	HS_KEEP_ERRNO;
	if (!hs_environment.settings.has_seed)
		return hs_random_seed();
	uint64_t child = hs_process_pid == hs_environment.first_pid ? 0 : (uint64_t)hs_process_pid;
	return hs_mix(hs_mix(hs_mix(hs_environment.settings.seed) + child) + seeded_threads++);
}

static void begin_countdown(uint64_t distance, uint64_t passed_bytes)
{
	uint64_t tick = hs_clock_tick();
	uint64_t longer_bytes =
		2 * sampler.countdown_bytes + HS_MIN(passed_bytes, MAX_COUNTDOWN_BYTES);
	sampler.countdown_bytes =
		tick == sampler.tick ? HS_MIN(longer_bytes, MAX_COUNTDOWN_BYTES) : 0;
	sampler.tick = tick;

	uint64_t countdown_bytes = HS_MIN(distance, sampler.countdown_bytes);
	sampler.bytes_after_countdown = distance - countdown_bytes;
	hs_bytes_to_skip = countdown_bytes;
}

static bool takes_sample(size_t size)
{
	if (!sampler.random_state || sampler.generation != hs_process_generation) {
		sampler.generation = hs_process_generation;
		sampler.random_state = seed_for_thread() >> 1 | 1;
		sampler.bytes_after_countdown = draw_distance();
	}
	uint64_t bytes = size + !size;
	uint64_t distance = hs_bytes_to_skip + sampler.bytes_after_countdown;
	bool is_taken = bytes > distance;
	begin_countdown(is_taken ? draw_distance() : distance - bytes, bytes);
	return is_taken;
}

bool hs_select_allocation(struct hs_selection selection, enum hs_allocation_kind kind, size_t size)
{
	return (!is_sampled(kind) || takes_sample(size)) && !selection.is_paused;
}

void hs_selection_remember(struct hs_selection selection, struct hs_lane_writer *lane,
                           enum hs_allocation_kind kind, uint64_t address, bool is_recorded)
{
	if (is_sampled(kind)) {
		if (is_recorded)
			hs_sampled_set_add(lane->tracer_stack, address);
	} else if (selection.is_paused && !is_recorded && has_ever_recorded) {
		hs_unrecorded_set_add(lane->tracer_stack, kind, address);
	}
}

bool hs_select_release(struct hs_selection selection, struct hs_lane_writer *lane,
                       enum hs_allocation_kind kind, uint64_t address)
{
	if (is_sampled(kind))
		return hs_sampled_set_remove(lane->tracer_stack, address);
	return !selection.is_paused ||
	       (has_ever_recorded && !hs_unrecorded_set_remove(kind, address));
}

#include "decoder/analysis/trend.h"

#include "common/base.h"

enum {
	/* A steady rise shows in each of this many parts of a span, */
	PARTS = 4,
	/* by at least this fraction of the whole rise. */
	LEAST_PART_DIVISOR = 16,
	SPANS = 3, /* The run, its last half and its last quarter. */
	/* A buffer that doubles has taken this many steps, each of over this fraction of its size.
	 */
	DOUBLING_STEPS = 3,
	LEAST_STEP_DIVISOR = 4,
	/* A tooth falls by this fraction of the series' range, and a saw has this many. */
	LEAST_FALL_DIVISOR = 8,
	LEAST_TEETH = 3,
	/* A slice is quiet with under this fraction of the usual allocations. */
	QUIET_DIVISOR = 8,
};

static uint64_t rise_in_part(const uint64_t *floors, size_t first, size_t last, size_t part)
{
	const size_t span = last - first;
	return hs_rise(floors[first + span * part / PARTS],
	               floors[first + span * (part + 1) / PARTS]);
}

/* From slice `first` to slice `last`, by more than chance or its own wavering explains. */
static bool rises_steadily(const uint64_t *floors, size_t first, size_t last, uint64_t noise_bytes)
{
	const size_t span = last - first;
	const uint64_t whole = hs_rise(floors[first], floors[last]);
	if (span < PARTS || whole <= noise_bytes)
		return false;
	for (size_t part = 0; part < PARTS; part++) {
		if (rise_in_part(floors, first, last, part) <= whole / LEAST_PART_DIVISOR)
			return false;
	}
	/* A cache that is flushed now and then only climbs back to where it has been. */
	for (size_t i = 0; i < first + span / 2; i++) {
		if (floors[i] >= floors[last - span / PARTS])
			return false;
	}
	uint64_t highest = 0;
	for (size_t i = first; first && i <= last; i++) {
		highest = HS_MAX(highest, floors[i]);
		if (highest - floors[i] > whole / 3)
			return false;
	}
	return true;
}

/*
 * A vector that is filled steadily grows in large steps, each after a longer wait than the one
 * before. It is still at it unless the next step is overdue.
 */
static bool keeps_doubling(const uint64_t *floors, size_t last, uint64_t noise_bytes)
{
	size_t steps[DOUBLING_STEPS]; /* The latest first. */
	size_t count = 0;
	for (size_t i = last; i && count < DOUBLING_STEPS; i--) {
		if (floors[i] == floors[i - 1])
			continue;
		if (hs_rise(floors[i - 1], floors[i]) <= floors[i] / LEAST_STEP_DIVISOR)
			return false;
		steps[count++] = i;
	}
	if (count < DOUBLING_STEPS || floors[last] <= noise_bytes * 2)
		return false;
	for (size_t i = 0; i < steps[DOUBLING_STEPS - 1]; i++) {
		if (floors[i] > floors[steps[DOUBLING_STEPS - 1]])
			return false;
	}
	const size_t wait = steps[0] - steps[1];
	return wait > steps[1] - steps[2] && last - steps[0] <= wait * 2 + 1;
}

/* A cache gains less and less as more of its keys are hits. */
static bool slows_down(const uint64_t *floors, size_t last)
{
	for (size_t part = 2; part < PARTS; part++) {
		if (rise_in_part(floors, 0, last, part) / 3 >=
		    rise_in_part(floors, 0, last, part - 1) / 4)
			return false;
	}
	return true;
}

static bool is_quiet(const struct hs_series *series, size_t first, size_t last)
{
	uint64_t before = 0, within = 0;
	for (size_t i = 0; i <= last; i++)
		*(i < first ? &before : &within) += series->activity[i];
	return first &&
	       within / (last - first + 1) < before / first / QUIET_DIVISOR + (within == 0);
}

/* It rose in nearly every slice, and then in none although the process worked on: it is full. */
static bool has_stopped(const struct hs_series *series, size_t last)
{
	const uint64_t *floors = series->floors;
	const size_t first = last - HS_MAX(last / 8, 3);
	const uint64_t step = hs_rise(floors[0], floors[first]) / first;
	size_t rises = 0;
	for (size_t i = 1; i <= first; i++)
		rises += floors[i] > floors[i - 1];
	return rises > first * 2 / 3 && hs_rise(floors[first], floors[last]) <= step / 4 &&
	       !is_quiet(series, first + 1, last);
}

/* The slices in which it has fallen far, and no further. Returns how many there are. */
static size_t find_troughs(const uint64_t *floors, size_t last, size_t *troughs)
{
	uint64_t lowest = UINT64_MAX, highest = 0;
	for (size_t i = 1; i <= last; i++) {
		lowest = HS_MIN(lowest, floors[i]);
		highest = HS_MAX(highest, floors[i]);
	}
	size_t count = 0;
	uint64_t crest = 0;
	for (size_t i = 1; i <= last; i++) {
		crest = HS_MAX(crest, floors[i - 1]);
		if (hs_rise(floors[i], crest) > (highest - lowest) / LEAST_FALL_DIVISOR &&
		    (i == last || floors[i] <= floors[i + 1])) {
			troughs[count++] = i;
			crest = 0;
		}
	}
	return count;
}

/* A leak under a sawtooth lifts each trough by about as much as the time between them says. */
static bool troughs_rise(const struct hs_series *series, const size_t *troughs, size_t count)
{
	const uint64_t *floors = series->floors;
	const size_t first = troughs[0], last = troughs[count - 1];
	const uint64_t whole = hs_rise(floors[first], floors[last]);
	if (whole <= series->noise_bytes)
		return false;
	const size_t parts = HS_MIN(count - 1, PARTS);
	for (size_t part = 0; part < parts; part++) {
		const size_t from = troughs[(count - 1) * part / parts];
		const size_t to = troughs[(count - 1) * (part + 1) / parts];
		if (hs_rise(floors[from], floors[to]) / (to - from) <= whole / (last - first) / 2)
			return false;
	}
	for (size_t i = 0; i < count / 4 + 1; i++) {
		if (floors[troughs[i]] >= floors[troughs[count - 1 - i]])
			return false;
	}
	return true;
}

/* A shutdown takes back what the second half gained. The end of a burst leaves that in place. */
static bool undoes_growth(const struct hs_series *series, size_t top)
{
	const uint64_t *floors = series->floors;
	uint64_t lowest = floors[top];
	for (size_t i = top / 2; i < top; i++)
		lowest = HS_MIN(lowest, floors[i]);
	return series->end_bytes < floors[top] / 2 &&
	       hs_rise(lowest, series->end_bytes) <= (floors[top] - lowest) / LEAST_PART_DIVISOR;
}

/*
 * The last slice before a shutdown that has freed most of it, or 0. A shutdown is short or quiet,
 * and may begin with a wait.
 */
static size_t before_shutdown(const struct hs_series *series)
{
	const uint64_t *floors = series->floors;
	const size_t end = series->count - 1;
	size_t top = end;
	for (size_t i = end; i-- > 0 && floors[i] >= floors[i + 1];)
		top = floors[i] > floors[top] ? i : top;
	if (!series->has_ended || top < HS_LEAST_JUDGED_SLICES || !undoes_growth(series, top) ||
	    (end - top > end / 8 && !is_quiet(series, top + 2, end)))
		return 0;

	size_t last = top;
	while (last > HS_MAX(top / 2, HS_LEAST_JUDGED_SLICES) && is_quiet(series, last - 1, top))
		last--;
	return last;
}

static bool is_steady(const struct hs_series *series, struct hs_judgement *judged)
{
	const uint64_t *floors = series->floors;
	const size_t last = judged->last;
	size_t troughs[HS_GROWTH_SLICES];
	const size_t teeth = find_troughs(floors, last, troughs);
	if (teeth >= LEAST_TEETH && troughs_rise(series, troughs, teeth) &&
	    last - troughs[teeth - 1] <= 2 * (troughs[teeth - 1] - troughs[0]) / (teeth - 1)) {
		judged->first = troughs[0];
		judged->last = troughs[teeth - 1];
		return true;
	}
	for (size_t i = 0; i < SPANS; i++) {
		judged->first = last - (last >> i);
		if (rises_steadily(floors, judged->first, last, series->noise_bytes))
			return true;
	}
	judged->first = 0;
	return keeps_doubling(floors, last, series->noise_bytes);
}

/* Slice `last`, unless it is in a burst that has since been freed: then the one before that. */
static size_t before_last_burst(const struct hs_series *series, size_t last)
{
	if (series->end_bytes >= series->floors[last] / 2)
		return last;
	for (size_t i = last; i > last / 2; i--) {
		if (series->floors[i] <= series->end_bytes)
			return i;
	}
	return last;
}

struct hs_judgement hs_trend_of(const struct hs_series *series)
{
	const uint64_t *floors = series->floors;
	const size_t shutdown = before_shutdown(series);
	/* The last slice may have the start of a shutdown that is too short to tell. */
	const size_t last = shutdown ? HS_MIN(shutdown, series->count - 2)
	                             : before_last_burst(series, series->count - 2);
	struct hs_judgement judged = { HS_TREND_STEADY, 0, last, shutdown != 0 };

	const bool levels_off = slows_down(floors, last) || has_stopped(series, last);
	if (!levels_off && is_steady(series, &judged))
		return judged;

	const size_t middle = last - last / 2;
	const bool rose_late = hs_rise(floors[middle], series->end_bytes) >
	                       hs_rise(series->start_bytes, series->end_bytes) / LEAST_PART_DIVISOR;
	const bool rose_lately =
		hs_rise(floors[last], series->end_bytes) >
		hs_rise(series->start_bytes, series->end_bytes) / LEAST_PART_DIVISOR;
	return (struct hs_judgement){ rose_late && (!levels_off || rose_lately) ? HS_TREND_UNEVEN
		                                                                : HS_TREND_LEVELLED,
		                      middle, last, false };
}

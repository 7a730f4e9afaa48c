#include "decoder/analysis/growth.h"

enum {
	FIRST_SLICE_US = 1000,
	/* A steady rise shows in each of this many parts of a span, */
	PARTS = 4,
	/* by at least this fraction of the whole rise. */
	LEAST_PART_DIVISOR = 16,
	SPANS = 3, /* The run, its last half and its last quarter. */
	/*
	 * A buffer that doubles has taken this many steps, each of over this fraction of its size.
	 */
	DOUBLING_STEPS = 3,
	LEAST_STEP_DIVISOR = 4,
	/* The last slices are not judged, lest a shutdown that frees everything hide the trend. */
	SHUTDOWN_SLICES = 1,
};

struct hs_growth_track {
	uint32_t stack;
	struct hs_weight live;
	double live_variance;
	uint64_t start_bytes;
	uint64_t floor_bytes; /* In the current slice. */
	uint64_t *floors;     /* NULL while all are 0, as they stay for most stacks. */
};

uint64_t hs_growth_slice_us(const struct hs_growth *growth)
{
	return (uint64_t)FIRST_SLICE_US << growth->doublings;
}

static void merge_slices(struct hs_growth *growth)
{
	hs_vector_for_each(track, &growth->tracks) {
		for (size_t i = 0; track->floors && i < HS_GROWTH_SLICES; i++)
			track->floors[i] =
				i < HS_GROWTH_SLICES / 2
					? HS_MIN(track->floors[2 * i], track->floors[2 * i + 1])
					: 0;
	}
	growth->slice_count /= 2;
	growth->doublings++;
}

static void close_slice(struct hs_growth *growth)
{
	hs_vector_for_each(track, &growth->tracks) {
		if (track->floor_bytes && !track->floors)
			track->floors = hs_alloc(HS_GROWTH_SLICES, sizeof(*track->floors));
		if (track->floors)
			track->floors[growth->slice_count] = track->floor_bytes;
		track->floor_bytes = track->live.bytes;
	}
	if (++growth->slice_count == HS_GROWTH_SLICES)
		merge_slices(growth);
}

HS_COLD static void advance(struct hs_growth *growth, uint64_t now_us)
{
	uint64_t elapsed_us = now_us - HS_MIN(now_us, growth->from_us);
	while (elapsed_us / hs_growth_slice_us(growth) > growth->slice_count)
		close_slice(growth);
	growth->slice_end_us =
		growth->from_us + (growth->slice_count + 1) * hs_growth_slice_us(growth);
}

HS_INLINE struct hs_growth_track *track_of(struct hs_growth *growth, const struct hs_replay *replay,
                                           uint32_t stack)
{
	if (hs_unlikely(replay->now.time_us >= growth->slice_end_us))
		advance(growth, replay->now.time_us);

	uint32_t *number = hs_vector_at_grown(&growth->number_by_stack, stack);
	if (hs_unlikely(!*number)) {
		hs_vector_push(&growth->tracks, { .stack = stack });
		*number = (uint32_t)growth->tracks.count;
	}
	return &growth->tracks.items[*number - 1];
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_growth_track *track = track_of(context, replay, block->stack);
	struct hs_weight weight = hs_replay_weight(replay, block);

	hs_weight_add(&track->live, weight);
	if (hs_unlikely(replay->process->sample_bytes))
		track->live_variance += hs_replay_variance(replay, block).bytes;
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct hs_growth_track *track = track_of(context, replay, freed->block->stack);
	struct hs_weight weight = hs_replay_weight(replay, freed->block);

	track->live.blocks -= weight.blocks;
	track->live.bytes -= weight.bytes;
	track->floor_bytes = HS_MIN(track->floor_bytes, track->live.bytes);
	if (hs_unlikely(replay->process->sample_bytes))
		track->live_variance -= hs_replay_variance(replay, freed->block).bytes;
}

/* In this order, so that a buffer that grows does not touch the ground at each step. */
static void on_reallocate(void *context, struct hs_replay *replay, const struct hs_free *old,
                          const struct hs_live_block *block)
{
	on_allocate(context, replay, block);
	on_free(context, replay, old);
}

struct hs_listener hs_growth_listener(struct hs_growth *growth)
{
	return (struct hs_listener){
		.context = growth,
		.allocate = on_allocate,
		.free = on_free,
		.reallocate = on_reallocate,
	};
}

void hs_growth_restart(struct hs_growth *growth, uint64_t from_us)
{
	hs_vector_for_each(track, &growth->tracks) {
		free(track->floors);
		track->floors = NULL;
		track->start_bytes = track->floor_bytes = track->live.bytes;
	}
	growth->from_us = growth->slice_end_us = from_us;
	growth->slice_count = growth->doublings = 0;
}

void hs_growth_free(struct hs_growth *growth)
{
	hs_vector_for_each(track, &growth->tracks)
		free(track->floors);
	hs_vector_free(&growth->tracks);
	hs_vector_free(&growth->number_by_stack);
}

bool hs_growth_can_tell(const struct hs_growth *growth)
{
	return growth->slice_count > PARTS * 2 + SHUTDOWN_SLICES;
}

static uint64_t rise(uint64_t before, uint64_t after)
{
	return after - HS_MIN(before, after);
}

/* From slice `first` to slice `last`, by more than `noise_bytes`. */
static bool rises_steadily(const uint64_t *floors, size_t first, size_t last, uint64_t noise_bytes)
{
	size_t span = last - first;
	uint64_t whole = rise(floors[first], floors[last]);
	if (span < PARTS || whole <= noise_bytes)
		return false;

	for (size_t part = 0; part < PARTS; part++) {
		if (rise(floors[first + span * part / PARTS],
		         floors[first + span * (part + 1) / PARTS]) <= whole / LEAST_PART_DIVISOR)
			return false;
	}
	/* A cache that is flushed now and then only climbs back to where it has been. */
	for (size_t i = 0; i < first + span / 2; i++) {
		if (floors[i] >= floors[last - span / PARTS])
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
		if (rise(floors[i - 1], floors[i]) <= floors[i] / LEAST_STEP_DIVISOR)
			return false;
		steps[count++] = i;
	}
	if (count < DOUBLING_STEPS || floors[last] <= noise_bytes * 2)
		return false;

	size_t wait = steps[0] - steps[1];
	return wait > steps[1] - steps[2] && last - steps[0] <= wait * 2 + 1;
}

static void measure(const struct hs_growth *growth, struct hs_growing_site *site, size_t first,
                    size_t last)
{
	uint64_t slice_us = hs_growth_slice_us(growth);
	site->since_us = growth->from_us + first * slice_us;
	site->bytes_per_second = (double)rise(site->floors[first], site->floors[last]) * 1e6 /
	                         (double)((last - first) * slice_us);
}

/* Sets the trend and the rate. False if the site has not grown. */
static bool judge(const struct hs_growth *growth, struct hs_growing_site *site)
{
	site->trend = HS_TREND_UNEVEN;
	site->since_us = growth->from_us;
	if (!hs_growth_can_tell(growth))
		return site->grown_bytes > 0;

	uint64_t noise_bytes = hs_margin(site->live_variance);
	size_t last = growth->slice_count - 1 - SHUTDOWN_SLICES;
	for (size_t i = 0; i < SPANS; i++) {
		if (rises_steadily(site->floors, last - (last >> i), last, noise_bytes)) {
			site->trend = HS_TREND_STEADY;
			measure(growth, site, last - (last >> i), last);
			return true;
		}
	}

	if (keeps_doubling(site->floors, last, noise_bytes)) {
		site->trend = HS_TREND_STEADY;
		measure(growth, site, 0, last);
		return true;
	}

	size_t middle = last - last / 2;
	measure(growth, site, middle, last);
	if (rise(site->floors[middle], site->live.bytes) <= site->grown_bytes / LEAST_PART_DIVISOR)
		site->trend = HS_TREND_LEVELLED;
	return site->grown_bytes > 0;
}

struct ranking {
	hs_growing_sites sites;
	HS_VECTOR(uint64_t) start_bytes; /* By site. */
	struct hs_hash_map index_by_stack;
};

static void add_track(struct ranking *ranking, size_t index, const struct hs_growth_track *track)
{
	struct hs_growing_site *site = hs_vector_at_grown(&ranking->sites, index);
	if (track->live.bytes >= site->live.bytes)
		site->stack = track->stack;
	hs_weight_add(&site->live, track->live);
	site->live_variance += track->live_variance;
	for (size_t i = 0; track->floors && i < HS_GROWTH_SLICES; i++)
		site->floors[i] += track->floors[i];

	*hs_vector_at_grown(&ranking->start_bytes, index) += track->start_bytes;
	*hs_hash_map_put(&ranking->index_by_stack, track->stack, NULL) = index;
}

/* Stacks that differ only in their wrappers make one site. */
static void gather(struct ranking *ranking, const struct hs_growth *growth,
                   struct hs_filter *filter)
{
	struct hs_hash_map index_by_caller = { 0 };

	hs_vector_for_each(track, &growth->tracks) {
		if ((!track->floors && !track->live.blocks) ||
		    hs_filter_suppression(filter, track->stack))
			continue;

		bool added;
		uint64_t *index = hs_hash_map_put(
			&index_by_caller, hs_site_key(filter->stacks, track->stack), &added);
		if (added)
			*index = ranking->sites.count;
		add_track(ranking, *index, track);
	}
	hs_hash_map_free(&index_by_caller);
}

static void count_ages(struct ranking *ranking, const struct hs_replay *replay,
                       const struct hs_filter *filter, uint64_t now_us)
{
	const struct hs_live_block *block;

	hs_vector_for_each(site, &ranking->sites)
		site->youngest_us = site->live.blocks ? UINT64_MAX : 0;
	for (size_t position = 0; (block = hs_replay_next_block(replay, &position));) {
		const uint64_t *index = hs_hash_map_find(&ranking->index_by_stack, block->stack);
		if (!index || block->inherited || !hs_filter_keeps_thread(filter, block->thread))
			continue;

		struct hs_growing_site *site = &ranking->sites.items[*index];
		struct hs_weight weight = hs_replay_weight(replay, block);
		uint64_t age_us = rise(block->time_us, now_us);
		struct hs_weight *age = &site->ages[age_us / hs_growth_age_step_us(now_us)];
		hs_weight_add(age, weight);
		site->youngest_us = HS_MIN(site->youngest_us, age_us);
		site->oldest_us = HS_MAX(site->oldest_us, age_us);
	}
}

static int compare_sites(const void *left, const void *right)
{
	const struct hs_growing_site *a = left, *b = right;
	if (a->trend != b->trend)
		return hs_compare_u64(a->trend, b->trend);
	if (a->trend == HS_TREND_STEADY && a->bytes_per_second != b->bytes_per_second)
		return a->bytes_per_second > b->bytes_per_second ? -1 : 1;
	int order = hs_compare_u64(b->grown_bytes, a->grown_bytes);
	return order ? order : hs_compare_u64(a->stack, b->stack);
}

hs_growing_sites hs_growth_rank(struct hs_growth *growth, const struct hs_replay *replay,
                                struct hs_filter *filter, uint64_t now_us)
{
	struct ranking ranking = { 0 };
	advance(growth, now_us);
	gather(&ranking, growth, filter);
	count_ages(&ranking, replay, filter, now_us);

	size_t kept = 0;
	for (size_t i = 0; i < ranking.sites.count; i++) {
		struct hs_growing_site *site = &ranking.sites.items[i];
		site->grown_bytes = rise(ranking.start_bytes.items[i], site->live.bytes);
		if (judge(growth, site))
			ranking.sites.items[kept++] = *site;
	}
	ranking.sites.count = kept;
	hs_vector_sort(&ranking.sites, compare_sites);
	hs_vector_free(&ranking.start_bytes);
	hs_hash_map_free(&ranking.index_by_stack);
	return ranking.sites;
}

#include "decoder/analysis/growth.h"

#include "decoder/replay/past.h"

enum {
	FIRST_SLICE_US = 1000,
	/* About what an allocator adds to a block. */
	OVERHEAD_BYTES = 24,
	/* RSS counts as growing by itself from this much, and from this fraction of the rest. */
	LEAST_RSS_RISE_BYTES = 4 << 20,
	LEAST_RSS_RISE_DIVISOR = 4,
};

struct hs_growth_track {
	uint32_t stack;
	enum hs_growth_kind kind;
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
	for (size_t i = 0; i < HS_GROWTH_SLICES; i++)
		growth->activity[i] = i < HS_GROWTH_SLICES / 2 ? growth->activity[2 * i] +
		                                                         growth->activity[2 * i + 1]
		                                               : 0;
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

	growth->changed_us = replay->now.time_us;
	uint32_t *number = hs_vector_at_grown(&growth->number_by_stack, stack);
	if (hs_unlikely(!*number)) {
		hs_vector_push(&growth->tracks, { .stack = stack });
		*number = (uint32_t)growth->tracks.count;
	}
	return &growth->tracks.items[*number - 1];
}

HS_INLINE struct hs_growth_track *add(struct hs_growth *growth, const struct hs_replay *replay,
                                      uint32_t stack, enum hs_growth_kind kind,
                                      struct hs_weight weight)
{
	struct hs_growth_track *track = track_of(growth, replay, stack);
	track->kind = kind;
	hs_weight_add(&track->live, weight);
	growth->activity[growth->slice_count] += weight.blocks;
	if (kind != HS_GROWTH_POOL)
		growth->explained_bytes += weight.bytes + weight.blocks * OVERHEAD_BYTES;
	return track;
}

HS_INLINE struct hs_growth_track *subtract(struct hs_growth *growth, const struct hs_replay *replay,
                                           uint32_t stack, struct hs_weight weight, bool is_moved)
{
	struct hs_growth_track *track = track_of(growth, replay, stack);
	track->live.blocks -= weight.blocks;
	track->live.bytes -= weight.bytes;
	if (!is_moved)
		track->floor_bytes = HS_MIN(track->floor_bytes, track->live.bytes);
	if (track->kind != HS_GROWTH_POOL)
		growth->explained_bytes -= weight.bytes + weight.blocks * OVERHEAD_BYTES;
	return track;
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_growth_track *track =
		add(context, replay, block->stack, HS_GROWTH_HEAP, hs_replay_weight(replay, block));
	if (hs_unlikely(replay->process->sample_bytes))
		track->live_variance += hs_replay_variance(replay, block).bytes;
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct hs_growth_track *track = subtract(context, replay, freed->block->stack,
	                                         hs_replay_weight(replay, freed->block), false);
	if (hs_unlikely(replay->process->sample_bytes))
		track->live_variance -= hs_replay_variance(replay, freed->block).bytes;
}

static void on_pool_allocate(void *context, struct hs_replay *replay, uint64_t pool,
                             const struct hs_live_block *block)
{
	(void)pool;
	add(context, replay, block->stack, HS_GROWTH_POOL, (struct hs_weight){ 1, block->size });
}

static void on_pool_free(void *context, struct hs_replay *replay, uint64_t pool,
                         const struct hs_free *freed)
{
	(void)pool;
	subtract(context, replay, freed->block->stack, (struct hs_weight){ 1, freed->block->size },
	         false);
}

/* Mappings are not counted, since one may go in parts. */
static void on_map(void *context, struct hs_replay *replay, const struct hs_mapping *mapping)
{
	struct hs_growth *growth = context;
	if (mapping->flags & HS_MAP_ALLOCATOR)
		return;
	add(growth, replay, mapping->stack, HS_GROWTH_MAPPING,
	    (struct hs_weight){ 0, mapping->size });
	growth->activity[growth->slice_count]++;
	growth->explained_bytes -= mapping->flags & HS_MAP_FILE ? mapping->size : 0;
}

static void on_unmap(void *context, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	struct hs_growth *growth = context;
	const struct hs_mapping *piece = &unmap->piece;
	if (piece->flags & HS_MAP_ALLOCATOR)
		return;
	subtract(growth, replay, piece->stack, (struct hs_weight){ 0, piece->size },
	         unmap->function == HS_FN_MREMAP);
	growth->explained_bytes += piece->flags & HS_MAP_FILE ? piece->size : 0;
}

/* Pages of files come and go with the page cache, so only anonymous ones count. */
static void on_memory(void *context, struct hs_replay *replay, const struct hs_memory_note *sample)
{
	struct hs_growth *growth = context;
	advance(growth, replay->now.time_us);
	const uint64_t bytes = hs_rise(growth->explained_bytes,
	                               hs_rise(sample->rss_file_bytes, sample->rss_bytes));
	if (!growth->rss_number) {
		hs_vector_push(&growth->tracks, { .kind = HS_GROWTH_RSS, .start_bytes = bytes });
		growth->rss_number = growth->tracks.count;
	}
	struct hs_growth_track *track = &growth->tracks.items[growth->rss_number - 1];
	track->live.bytes = bytes;
	track->floor_bytes = HS_MIN(track->floor_bytes, bytes);
}

/* In this order, so that a buffer that grows does not touch the ground at each step. */
static void on_reallocate(void *context, struct hs_replay *replay, const struct hs_free *old,
                          const struct hs_live_block *block)
{
	on_allocate(context, replay, block);
	on_free(context, replay, old);
}

_Static_assert((int)HS_GROWTH_SLICES == HS_PAST_SLICES &&
                       (int)FIRST_SLICE_US == HS_PAST_FIRST_SLICE_US &&
                       (int)OVERHEAD_BYTES == HS_PAST_OVERHEAD_BYTES,
               "a checkpoint's floors are taken as they are");

/* One stack may have mappings of both kinds. */
static void add_floors(struct hs_growth_track *track, const struct hs_past_site *site)
{
	track->floor_bytes += site->floor_bytes;
	if (site->floors && !track->floors)
		track->floors = hs_alloc(HS_GROWTH_SLICES, sizeof(*track->floors));
	for (size_t i = 0; site->floors && i < HS_GROWTH_SLICES; i++)
		track->floors[i] += site->floors[i];
}

static void on_past(void *context, struct hs_replay *replay, const struct hs_past *past)
{
	static const enum hs_growth_kind kinds[] = { HS_GROWTH_HEAP, HS_GROWTH_POOL,
		                                     HS_GROWTH_MAPPING, HS_GROWTH_MAPPING };
	struct hs_growth *growth = context;
	advance(growth, replay->now.time_us);
	for (enum hs_past_kind kind = 0; kind < HS_PAST_OTHER_RSS; kind++) {
		hs_vector_for_each(site, &past->sites[kind].list) {
			struct hs_growth_track *track = track_of(growth, replay, site->stack);
			track->kind = kinds[kind];
			add_floors(track, site);
		}
	}

	const struct hs_past_sites *rss = &past->sites[HS_PAST_OTHER_RSS];
	if (growth->rss_number && rss->list.count) {
		struct hs_growth_track *track = &growth->tracks.items[growth->rss_number - 1];
		track->start_bytes = rss->list.items->allocated.bytes;
		track->live.bytes = rss->list.items->live.bytes;
		add_floors(track, rss->list.items);
	}

	memset(growth->activity, 0, sizeof(growth->activity));
	for (size_t i = 0; i < past->points.count; i++) {
		const size_t slice = (i << past->point_shift) / hs_growth_slice_us(growth);
		growth->activity[HS_MIN(slice, growth->slice_count)] +=
			past->points.items[i].allocated.blocks;
	}
}

struct hs_listener hs_growth_listener(struct hs_growth *growth)
{
	return (struct hs_listener){
		.context = growth,
		.hears_exits = true,
		.past = on_past,
		.allocate = on_allocate,
		.free = on_free,
		.reallocate = on_reallocate,
		.map = on_map,
		.unmap = on_unmap,
		.pool_allocate = on_pool_allocate,
		.pool_free = on_pool_free,
		.memory = on_memory,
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
	memset(growth->activity, 0, sizeof(growth->activity));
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
	return growth->slice_count > HS_LEAST_JUDGED_SLICES;
}

struct ranking {
	const struct hs_growth *growth;
	hs_growing_sites sites; /* Until they are judged, the values of their shares are tracks. */
	struct hs_hash_map index_by_stack;
};

static void gather(struct ranking *ranking, struct hs_filter *filter)
{
	struct hs_pair_table rows = { 0 };
	hs_vector_for_each(track, &ranking->growth->tracks) {
		const bool is_rss = track->kind == HS_GROWTH_RSS;
		if ((!track->floors && !track->live.blocks && !track->live.bytes) ||
		    (is_rss ? hs_filter_is_active(filter)
		            : hs_filter_suppression(filter, track->stack) != NULL))
			continue;
		const uint32_t index =
			hs_pair_table_id(&rows, track->kind,
		                         is_rss ? 0 : hs_group_key(filter->stacks, track->stack));
		struct hs_growing_site *site = hs_vector_at_grown(&ranking->sites, index);
		site->kind = track->kind;
		hs_weight_add(&site->live, track->live);
		site->live_variance += track->live_variance;
		for (size_t i = 0; track->floors && i < HS_GROWTH_SLICES; i++)
			site->floors[i] += track->floors[i];
		hs_vector_push(&site->shares,
		               { track->stack, (uint64_t)(track - ranking->growth->tracks.items) });
		if (!is_rss)
			*hs_hash_map_put(&ranking->index_by_stack, track->stack, NULL) = index;
	}
	hs_pair_table_free(&rows);
}

/* What the heap and the mappings have gained between two slices. */
static uint64_t explained_rise(const struct ranking *ranking, struct hs_judgement judged)
{
	uint64_t before = 0, after = 0;
	hs_vector_for_each(site, &ranking->sites) {
		if (site->kind == HS_GROWTH_HEAP || site->kind == HS_GROWTH_MAPPING) {
			before += site->floors[judged.first];
			after += site->floors[judged.last];
		}
	}
	return hs_rise(before, after);
}

/* In a sampled trace, RSS less the heap is as uncertain as the heap is. */
static uint64_t noise_of(const struct ranking *ranking, const struct hs_growing_site *site,
                         uint64_t sample_bytes)
{
	uint64_t highest = 0;
	for (size_t i = 0; i < HS_GROWTH_SLICES; i++)
		highest = HS_MAX(highest, site->floors[i]);
	if (site->kind == HS_GROWTH_RSS)
		return LEAST_RSS_RISE_BYTES +
		       hs_margin((double)ranking->growth->explained_bytes * (double)sample_bytes);
	if (site->kind != HS_GROWTH_HEAP)
		return 0;
	/* What has been freed has left no variance, so that is worked out from the size. */
	return hs_margin(site->live.bytes >= highest / 2 ? site->live_variance
	                                                 : (double)highest * (double)sample_bytes);
}

/* Sets the trend, the rate and the shares. False if the site has not grown. */
static bool judge(const struct ranking *ranking, struct hs_growing_site *site,
                  const struct hs_replay *replay)
{
	const struct hs_growth *growth = ranking->growth;
	struct hs_series series = {
		site->floors,
		growth->activity,
		growth->slice_count,
		.end_bytes = site->live.bytes,
		.noise_bytes = noise_of(ranking, site, replay->process->sample_bytes),
		.has_ended = replay->ended && replay->ending.kind != HS_ENDING_RUNNING
	};
	hs_vector_for_each(share, &site->shares)
		series.start_bytes += growth->tracks.items[share->value].start_bytes;
	site->grown_bytes = hs_rise(series.start_bytes, site->live.bytes);

	struct hs_judgement judged = { .trend = HS_TREND_UNEVEN };
	if (hs_growth_can_tell(growth))
		judged = hs_trend_of(&series);
	const uint64_t slice_us = hs_growth_slice_us(growth);
	const uint64_t rise = hs_rise(site->floors[judged.first], site->floors[judged.last]);
	site->trend = judged.trend;
	site->since_us = growth->from_us + judged.first * slice_us;
	site->freed_us =
		judged.is_freed_at_shutdown ? growth->from_us + (judged.last + 1) * slice_us : 0;
	if (rise)
		site->bytes_per_second =
			(double)rise * 1e6 / (double)((judged.last - judged.first) * slice_us);

	hs_vector_for_each(share, &site->shares) {
		const struct hs_growth_track *track = &growth->tracks.items[share->value];
		share->value = site->trend != HS_TREND_STEADY
		                       ? hs_rise(track->start_bytes, track->live.bytes)
		               : track->floors ? hs_rise(track->floors[judged.first],
		                                         track->floors[judged.last])
		                               : 0;
	}
	site->stack = hs_heaviest_stack(&site->shares);
	if (site->kind == HS_GROWTH_RSS)
		return site->trend == HS_TREND_STEADY &&
		       rise > explained_rise(ranking, judged) / LEAST_RSS_RISE_DIVISOR;
	return site->trend == HS_TREND_STEADY || site->grown_bytes > 0;
}

static void count_ages(struct ranking *ranking, const struct hs_replay *replay,
                       const struct hs_filter *filter, uint64_t now_us)
{
	const struct hs_live_block *block;

	hs_vector_for_each(site, &ranking->sites)
		site->youngest_us =
			site->kind == HS_GROWTH_HEAP && site->live.blocks ? UINT64_MAX : 0;
	for (size_t position = 0; (block = hs_replay_next_block(replay, &position));) {
		const uint64_t *index = hs_hash_map_find(&ranking->index_by_stack, block->stack);
		if (!index || block->inherited || !hs_filter_keeps_thread(filter, block->thread))
			continue;

		struct hs_growing_site *site = &ranking->sites.items[*index];
		struct hs_weight weight = hs_replay_weight(replay, block);
		uint64_t age_us = hs_rise(block->time_us, now_us);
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
	struct ranking ranking = { .growth = growth };
	advance(growth, now_us);
	gather(&ranking, filter);
	count_ages(&ranking, replay, filter, now_us);

	hs_growing_sites grown = { 0 };
	hs_vector_for_each(site, &ranking.sites) {
		if (judge(&ranking, site, replay))
			hs_vector_push(&grown, *site);
		else
			hs_vector_free(&site->shares);
	}
	hs_vector_sort(&grown, compare_sites);
	hs_vector_free(&ranking.sites);
	hs_hash_map_free(&ranking.index_by_stack);
	return grown;
}

void hs_growing_sites_free(hs_growing_sites *sites)
{
	hs_vector_for_each(site, sites)
		hs_vector_free(&site->shares);
	hs_vector_free(sites);
}

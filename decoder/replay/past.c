#include "decoder/replay/past.h"

HS_INLINE struct hs_past_site *site_of(struct hs_past_sites *sites, uint32_t stack)
{
	uint32_t *index = hs_vector_at_grown(&sites->index_by_stack, stack);
	if (hs_unlikely(!*index)) {
		hs_vector_push(&sites->list, { .stack = stack });
		*index = (uint32_t)sites->list.count;
	}
	return &sites->list.items[*index - 1];
}

struct hs_past_site *hs_past_site_of(struct hs_past_sites *sites, uint32_t stack)
{
	return site_of(sites, stack);
}

HS_INLINE struct hs_past_point *open_point(const struct hs_past *past)
{
	return &past->points.items[past->points.count - 1];
}

static void widen_points(struct hs_past *past)
{
	struct hs_past_point *points = past->points.items;
	for (size_t i = 0; i < past->points.count; i++) {
		struct hs_past_point *merged = &points[i / 2];
		if (i % 2 == 0) {
			*merged = points[i];
			continue;
		}
		for (size_t level = 0; level < HS_LEVEL_COUNT; level++) {
			merged->highest[level] =
				HS_MAX(merged->highest[level], points[i].highest[level]);
			merged->last[level] = points[i].last[level];
		}
		hs_weight_add(&merged->allocated, points[i].allocated);
	}
	past->points.count = (past->points.count + 1) / 2;
	past->point_shift++;
}

static void reach_point(struct hs_past *past, struct hs_instant now)
{
	hs_vector_at_grown(&past->points, 0);
	open_point(past)->last[HS_LEVEL_HEAP] = past->sites[HS_PAST_HEAP].held_bytes;
	while (now.time_us >> past->point_shift >= HS_PAST_POINTS)
		widen_points(past);
	while (past->points.count <= now.time_us >> past->point_shift) {
		struct hs_past_point next = { .event = now.event - (now.event > 0) };
		memcpy(next.last, open_point(past)->last, sizeof(next.last));
		memcpy(next.highest, next.last, sizeof(next.last));
		hs_vector_push(&past->points, next);
	}
}

static void close_floors(const struct hs_past *past, struct hs_past_sites *sites, bool merges)
{
	hs_vector_for_each(site, &sites->list) {
		if (site->floor_bytes && !site->floors)
			site->floors = hs_alloc(HS_PAST_SLICES, sizeof(*site->floors));
		uint64_t *floors = site->floors;
		if (floors)
			floors[past->slice_count] = site->floor_bytes;
		site->floor_bytes = site->live.bytes;
		for (size_t i = 0; merges && floors && i < HS_PAST_SLICES; i++)
			floors[i] = i < HS_PAST_SLICES / 2
			                    ? HS_MIN(floors[2 * i], floors[2 * i + 1])
			                    : 0;
	}
}

static void close_slice(struct hs_past *past)
{
	bool merges = past->slice_count + 1 == HS_PAST_SLICES;
	for (enum hs_past_kind kind = 0; kind < HS_PAST_KINDS; kind++)
		close_floors(past, &past->sites[kind], merges);
	past->slice_count = merges ? HS_PAST_SLICES / 2 : past->slice_count + 1;
	past->slice_shift += merges;
}

static uint64_t slice_us(const struct hs_past *past)
{
	return (uint64_t)HS_PAST_FIRST_SLICE_US << past->slice_shift;
}

HS_COLD static void advance(struct hs_past *past, struct hs_instant now)
{
	reach_point(past, now);
	while (now.time_us / slice_us(past) > past->slice_count)
		close_slice(past);
	past->next_change_us = HS_MIN((uint64_t)past->points.count << past->point_shift,
	                              (past->slice_count + 1) * slice_us(past));
}

/* Call before changing anything. */
HS_INLINE struct hs_past *past_at(void *context, const struct hs_replay *replay)
{
	struct hs_past *past = context;
	if (hs_unlikely(replay->now.time_us >= past->next_change_us))
		advance(past, replay->now);
	return past;
}

/* A site still holds what it held at the latest peak until its first change after that. */
HS_INLINE void save_for_peak(struct hs_past_site *site, uint64_t peak_event)
{
	if (hs_likely(site->saved_for_peak == peak_event))
		return;
	site->saved_for_peak = peak_event;
	site->at_peak = site->live;
	site->peak_variance = site->live_variance;
}

HS_INLINE struct hs_past_site *site_to_change(struct hs_past_sites *sites,
                                              const struct hs_replay *replay, uint32_t stack)
{
	struct hs_past_site *site = site_of(sites, stack);
	if (sites->peak.event != replay->now.event)
		save_for_peak(site, sites->peak.event);
	return site;
}

HS_INLINE struct hs_past_site *add(struct hs_past_sites *sites, const struct hs_replay *replay,
                                   uint32_t stack, struct hs_weight weight)
{
	sites->held_bytes += weight.bytes;
	if (sites->held_bytes > sites->peak_bytes) {
		sites->peak_bytes = sites->held_bytes;
		sites->peak = replay->now;
	}
	struct hs_past_site *site = site_to_change(sites, replay, stack);
	hs_weight_add(&site->allocated, weight);
	hs_weight_add(&site->live, weight);
	return site;
}

HS_INLINE struct hs_past_site *subtract(struct hs_past_sites *sites, const struct hs_replay *replay,
                                        uint32_t stack, struct hs_weight weight, bool temporary)
{
	struct hs_past_site *site = site_to_change(sites, replay, stack);
	sites->held_bytes -= weight.bytes;
	site->live.blocks -= weight.blocks;
	site->live.bytes -= weight.bytes;
	site->temporary += temporary ? weight.blocks : 0;
	return site;
}

HS_INLINE void add_block(struct hs_past *past, const struct hs_replay *replay,
                         const struct hs_live_block *block)
{
	struct hs_past_sites *heap = &past->sites[HS_PAST_HEAP];
	const struct hs_weight weight = hs_replay_weight(replay, block);
	struct hs_past_site *site = add(heap, replay, block->stack, weight);
	struct hs_past_point *point = open_point(past);
	hs_weight_add(&point->allocated, weight);
	point->highest[HS_LEVEL_HEAP] = HS_MAX(point->highest[HS_LEVEL_HEAP], heap->held_bytes);

	if (hs_unlikely(replay->process->sample_bytes)) {
		const struct hs_variance variance = hs_replay_variance(replay, block);
		site->allocated_variance.blocks += variance.blocks;
		site->allocated_variance.bytes += variance.bytes;
		site->live_variance += variance.bytes;
	}
}

HS_INLINE struct hs_past_site *remove_block(struct hs_past *past, const struct hs_replay *replay,
                                            const struct hs_free *freed)
{
	const struct hs_live_block *block = freed->block;
	struct hs_past_site *site = subtract(&past->sites[HS_PAST_HEAP], replay, block->stack,
	                                     hs_replay_weight(replay, block), freed->temporary);
	if (hs_unlikely(replay->process->sample_bytes))
		site->live_variance =
			site->live.blocks
				? site->live_variance - hs_replay_variance(replay, block).bytes
				: 0;
	return site;
}

HS_INLINE void lower_floor(struct hs_past_site *site)
{
	site->floor_bytes = HS_MIN(site->floor_bytes, site->live.bytes);
}

HS_INLINE void note_mismatch(struct hs_past *past, const struct hs_replay *replay,
                             const struct hs_free *freed)
{
	if (hs_unlikely(hs_function_family(freed->block->function) !=
	                hs_function_family(freed->function)) &&
	    !freed->implicit && !(replay->process->blind_spots & HS_BLIND_OWN_NEW))
		past->last_misuse_event = replay->now.event;
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	add_block(past_at(context, replay), replay, block);
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	note_mismatch(context, replay, freed);
	if (hs_likely(!freed->block->inherited))
		lower_floor(remove_block(past_at(context, replay), replay, freed));
}

/* A buffer that grows does not touch the ground at each step, so the floor is taken last. */
static void on_reallocate(void *context, struct hs_replay *replay, const struct hs_free *old,
                          const struct hs_live_block *block)
{
	struct hs_past *past = past_at(context, replay);
	note_mismatch(past, replay, old);
	if (!old->block->inherited)
		remove_block(past, replay, old);
	add_block(past, replay, block);
	if (!old->block->inherited)
		lower_floor(site_of(&past->sites[HS_PAST_HEAP], old->block->stack));
}

static void on_unmatched_free(void *context, struct hs_replay *replay,
                              const struct hs_unmatched_free *call)
{
	(void)call;
	if (hs_replay_knows_every_block(replay))
		((struct hs_past *)context)->last_misuse_event = replay->now.event;
}

static void on_failed(void *context, struct hs_replay *replay,
                      const struct hs_failed_allocation *call)
{
	(void)call;
	((struct hs_past *)context)->last_misuse_event = replay->now.event;
}

static void on_pool_allocate(void *context, struct hs_replay *replay, uint64_t pool,
                             const struct hs_live_block *block)
{
	(void)pool;
	add(&past_at(context, replay)->sites[HS_PAST_POOLS], replay, block->stack,
	    (struct hs_weight){ 1, block->size });
}

static void on_pool_free(void *context, struct hs_replay *replay, uint64_t pool,
                         const struct hs_free *freed)
{
	(void)pool;
	if (!freed->block->inherited)
		lower_floor(subtract(&past_at(context, replay)->sites[HS_PAST_POOLS], replay,
		                     freed->block->stack,
		                     (struct hs_weight){ 1, freed->block->size },
		                     freed->temporary));
}

static void set_level(struct hs_past *past, enum hs_past_level level, uint64_t bytes)
{
	struct hs_past_point *point = open_point(past);
	point->last[level] = bytes;
	point->highest[level] = HS_MAX(point->highest[level], bytes);
}

/* NULL for a mapping that no site counts. */
static struct hs_past_sites *sites_of_mapping(void *context, const struct hs_replay *replay,
                                              const struct hs_mapping *mapping)
{
	struct hs_past *past = past_at(context, replay);
	set_level(past, HS_LEVEL_MAPPED, replay->totals.mapped.all.bytes);
	if (mapping->flags & HS_MAP_ALLOCATOR || mapping->inherited)
		return NULL;
	return &past->sites[mapping->flags & HS_MAP_FILE ? HS_PAST_FILE_MAPPINGS
	                                                 : HS_PAST_ANONYMOUS_MAPPINGS];
}

static void on_map(void *context, struct hs_replay *replay, const struct hs_mapping *mapping)
{
	struct hs_past_sites *sites = sites_of_mapping(context, replay, mapping);
	if (sites)
		add(sites, replay, mapping->stack, (struct hs_weight){ 1, mapping->size });
}

static void on_unmap(void *context, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	struct hs_past_sites *sites = sites_of_mapping(context, replay, &unmap->piece);
	if (!sites)
		return;
	struct hs_past_site *site = subtract(sites, replay, unmap->piece.stack,
	                                     (struct hs_weight){ 0, unmap->piece.size }, false);
	if (unmap->function != HS_FN_MREMAP)
		lower_floor(site);
}

static void on_memory(void *context, struct hs_replay *replay, const struct hs_memory_note *sample)
{
	struct hs_past *past = past_at(context, replay);
	set_level(past, HS_LEVEL_RSS, sample->rss_bytes);

	const struct hs_totals *totals = &replay->totals;
	const uint64_t explained_bytes = sample->rss_file_bytes + totals->heap.live_bytes +
	                                 totals->heap.live_blocks * HS_PAST_OVERHEAD_BYTES +
	                                 totals->mapped.anonymous.bytes;
	struct hs_past_site *site = site_of(&past->sites[HS_PAST_OTHER_RSS], HS_STACK_WHOLE);
	site->live.bytes = sample->rss_bytes - HS_MIN(sample->rss_bytes, explained_bytes);
	if (!site->allocated.blocks)
		site->allocated = (struct hs_weight){ 1, site->live.bytes };
	lower_floor(site);
}

static void on_mark(void *context, struct hs_replay *replay, const char *name)
{
	(void)replay;
	struct hs_past *past = context;
	free(past->last_mark);
	past->last_mark = hs_strdup(name);
	hs_vector_for_each(mark, &past->marks) {
		if (strcmp(*mark, name) == 0)
			return;
	}
	if (past->marks.count < HS_PAST_MOST_MARKS)
		hs_vector_push(&past->marks, hs_strdup(name));
}

static void copy_sites(struct hs_past_sites *to, const struct hs_past_sites *from)
{
	*to = (struct hs_past_sites){ .held_bytes = from->held_bytes,
		                      .peak_bytes = from->peak_bytes,
		                      .peak = from->peak };
	const size_t floors_bytes = HS_PAST_SLICES * sizeof(uint64_t);
	hs_vector_for_each(site, &from->list) {
		struct hs_past_site *copy = site_of(to, site->stack);
		*copy = *site;
		if (site->floors)
			copy->floors =
				memcpy(hs_alloc(floors_bytes, 1), site->floors, floors_bytes);
	}
}

static void on_past(void *context, struct hs_replay *replay, const struct hs_past *before)
{
	struct hs_past *past = context;
	hs_past_free(past);
	*past = (struct hs_past){ .point_shift = before->point_shift,
		                  .slice_count = before->slice_count,
		                  .slice_shift = before->slice_shift,
		                  .last_misuse_event = before->last_misuse_event };
	for (enum hs_past_kind kind = 0; kind < HS_PAST_KINDS; kind++)
		copy_sites(&past->sites[kind], &before->sites[kind]);
	hs_vector_for_each(point, &before->points)
		hs_vector_push(&past->points, *point);
	hs_vector_for_each(mark, &before->marks)
		on_mark(past, replay, *mark);
	if (before->last_mark)
		on_mark(past, replay, before->last_mark);
}

struct hs_listener hs_past_listener(struct hs_past *past)
{
	return (struct hs_listener){
		.context = past,
		.hears_inherited = true,
		.past = on_past,
		.allocate = on_allocate,
		.free = on_free,
		.reallocate = on_reallocate,
		.unmatched_free = on_unmatched_free,
		.failed = on_failed,
		.map = on_map,
		.unmap = on_unmap,
		.pool_allocate = on_pool_allocate,
		.pool_free = on_pool_free,
		.memory = on_memory,
		.mark = on_mark,
	};
}

void hs_past_settle(struct hs_past *past, const struct hs_replay *replay)
{
	advance(past, replay->now);
	for (struct hs_past_sites *sites = past->sites; sites < past->sites + HS_PAST_KINDS;
	     sites++) {
		hs_vector_for_each(site, &sites->list)
			save_for_peak(site, sites->peak.event);
	}
}

void hs_past_free(struct hs_past *past)
{
	for (struct hs_past_sites *sites = past->sites; sites < past->sites + HS_PAST_KINDS;
	     sites++) {
		hs_vector_for_each(site, &sites->list)
			free(site->floors);
		hs_vector_free(&sites->list);
		hs_vector_free(&sites->index_by_stack);
	}
	hs_vector_free(&past->points);
	hs_vector_for_each(mark, &past->marks)
		free(*mark);
	hs_vector_free(&past->marks);
	free(past->last_mark);
	*past = (struct hs_past){ 0 };
}

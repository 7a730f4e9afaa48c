#include "decoder/profile/sites.h"

#include "decoder/replay/past.h"
#include "decoder/stacks/trim.h"

HS_INLINE struct hs_site *site_of(struct hs_sites *sites, uint32_t stack)
{
	uint32_t *index = hs_vector_at_grown(&sites->index_by_stack, stack);
	if (hs_unlikely(!*index)) {
		hs_vector_push(&sites->list, { .stack = stack });
		*index = (uint32_t)sites->list.count;
	}
	return &sites->list.items[*index - 1];
}

HS_INLINE struct hs_instant peak_of(const struct hs_sites *sites, const struct hs_replay *replay)
{
	bool is_own = sites->uses_own_peak ||
	              (sites->kind != HS_SITES_HEAP && sites->kind != HS_SITES_PROCESSES);
	return is_own ? sites->own_peak : replay->totals.heap.peak;
}

HS_INLINE void save_for_peak(struct hs_site *site, uint64_t peak_event)
{
	if (site->saved_for_peak == peak_event)
		return;
	site->saved_for_peak = peak_event;
	site->figures.peak_bytes = site->figures.live_bytes;
	site->figures.peak_blocks = site->figures.live_blocks;
	site->figures.variance.peak_bytes = site->figures.variance.live_bytes;
}

/* A site still holds what it held at the latest peak until its first change after that. */
HS_INLINE struct hs_figures *figures_to_change(struct hs_sites *sites,
                                               const struct hs_replay *replay, uint32_t stack)
{
	struct hs_site *site = site_of(sites, stack);
	uint64_t peak_event = peak_of(sites, replay).event;
	if (peak_event != replay->now.event)
		save_for_peak(site, peak_event);
	return &site->figures;
}

HS_INLINE struct hs_figures *add(struct hs_sites *sites, const struct hs_replay *replay,
                                 uint32_t stack, struct hs_weight weight)
{
	sites->held_bytes += weight.bytes;
	if (sites->held_bytes > sites->own_peak_bytes) {
		sites->own_peak_bytes = sites->held_bytes;
		sites->own_peak = replay->now;
	}

	struct hs_figures *figures = figures_to_change(sites, replay, stack);
	figures->allocations += weight.blocks;
	figures->allocated_bytes += weight.bytes;
	figures->live_blocks += weight.blocks;
	figures->live_bytes += weight.bytes;
	return figures;
}

HS_INLINE struct hs_figures *subtract(struct hs_sites *sites, const struct hs_replay *replay,
                                      uint32_t stack, struct hs_weight weight, bool temporary)
{
	struct hs_figures *figures = figures_to_change(sites, replay, stack);
	sites->held_bytes -= weight.bytes;
	figures->live_blocks -= weight.blocks;
	figures->live_bytes -= weight.bytes;
	figures->temporary += temporary ? weight.blocks : 0;
	return figures;
}

HS_COLD static void leave(struct hs_sites *sites, uint32_t stack, struct hs_weight weight,
                          struct hs_variance variance)
{
	struct hs_left *left =
		hs_vector_at_grown(&sites->left_by_index, sites->index_by_stack.items[stack] - 1);
	hs_weight_add(&left->weight, weight);
	left->variance.blocks += variance.blocks;
	left->variance.bytes += variance.bytes;
}

HS_INLINE uint32_t key_of(const struct hs_sites *sites, const struct hs_replay *replay,
                          const struct hs_live_block *block)
{
	return sites->kind == HS_SITES_PROCESSES ? replay->threads.items[block->thread].member
	                                         : block->stack;
}

HS_INLINE void add_block(struct hs_sites *sites, const struct hs_replay *replay,
                         const struct hs_live_block *block)
{
	struct hs_figures *figures =
		add(sites, replay, key_of(sites, replay, block), hs_replay_weight(replay, block));
	if (hs_unlikely(replay->process->sample_bytes)) {
		struct hs_variance variance = hs_replay_variance(replay, block);
		figures->variance.allocations += variance.blocks;
		figures->variance.allocated_bytes += variance.bytes;
		figures->variance.live_blocks += variance.blocks;
		figures->variance.live_bytes += variance.bytes;
	}
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_sites *sites = context;
	const size_t known_count = sites->list.count;
	add_block(sites, replay, block);
	if (hs_unlikely(sites->list.count > known_count) && sites->kind == HS_SITES_HEAP)
		hs_wrappers_read_ahead(replay->stacks, block->stack);
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	const struct hs_live_block *block = freed->block;
	const uint32_t key = key_of(context, replay, block);
	const struct hs_weight weight = hs_replay_weight(replay, block);
	struct hs_figures *figures = subtract(context, replay, key, weight, freed->temporary);
	if (hs_unlikely(freed->at_exit))
		leave(context, key, weight, hs_replay_variance(replay, block));

	if (hs_unlikely(replay->process->sample_bytes)) {
		struct hs_variance variance = hs_replay_variance(replay, block);
		struct hs_variances *sum = &figures->variance;
		sum->live_blocks = figures->live_blocks ? sum->live_blocks - variance.blocks : 0;
		sum->live_bytes = figures->live_blocks ? sum->live_bytes - variance.bytes : 0;
	}
}

static void on_pool_allocate(void *context, struct hs_replay *replay, uint64_t pool,
                             const struct hs_live_block *block)
{
	(void)pool;
	add(context, replay, block->stack, (struct hs_weight){ 1, block->size });
}

static void on_pool_free(void *context, struct hs_replay *replay, uint64_t pool,
                         const struct hs_free *freed)
{
	(void)pool;
	const struct hs_weight weight = { 1, freed->block->size };
	subtract(context, replay, freed->block->stack, weight, freed->temporary);
	if (freed->at_exit)
		leave(context, freed->block->stack, weight, (struct hs_variance){ 0 });
}

static bool counts_mapping(const struct hs_sites *sites, const struct hs_mapping *mapping)
{
	uint32_t wanted = sites->kind == HS_SITES_FILE_MAPPINGS ? HS_MAP_FILE : 0;
	return (mapping->flags & (HS_MAP_FILE | HS_MAP_ALLOCATOR)) == wanted;
}

static void on_map(void *context, struct hs_replay *replay, const struct hs_mapping *mapping)
{
	if (counts_mapping(context, mapping))
		add(context, replay, mapping->stack, (struct hs_weight){ 1, mapping->size });
}

static void on_unmap(void *context, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	const struct hs_weight weight = { 0, unmap->piece.size };
	if (!counts_mapping(context, &unmap->piece))
		return;
	subtract(context, replay, unmap->piece.stack, weight, false);
	if (unmap->at_exit)
		leave(context, unmap->piece.stack, weight, (struct hs_variance){ 0 });
}

_Static_assert((int)HS_SITES_HEAP == HS_PAST_HEAP && (int)HS_SITES_POOLS == HS_PAST_POOLS &&
                       (int)HS_SITES_ANONYMOUS_MAPPINGS == HS_PAST_ANONYMOUS_MAPPINGS &&
                       (int)HS_SITES_FILE_MAPPINGS == HS_PAST_FILE_MAPPINGS,
               "on_past() takes one for the other");

static void on_past(void *context, struct hs_replay *replay, const struct hs_past *past)
{
	struct hs_sites *sites = context;
	const struct hs_past_sites *before = &past->sites[sites->kind];
	(void)replay;
	if (before->peak_bytes >= sites->own_peak_bytes) {
		sites->own_peak_bytes = before->peak_bytes;
		sites->own_peak = before->peak;
	}
	hs_vector_for_each(old, &before->list) {
		struct hs_site *site = site_of(sites, old->stack);
		site->saved_for_peak = before->peak.event;
		site->figures.allocations = old->allocated.blocks;
		site->figures.allocated_bytes = old->allocated.bytes;
		site->figures.temporary = old->temporary;
		site->figures.peak_blocks = old->at_peak.blocks;
		site->figures.peak_bytes = old->at_peak.bytes;
		site->figures.variance.allocations = old->allocated_variance.blocks;
		site->figures.variance.allocated_bytes = old->allocated_variance.bytes;
		site->figures.variance.peak_bytes = old->peak_variance;
	}
}

/* Its live blocks have been counted. When the others were held is not known. */
static void on_member_past(void *context, struct hs_replay *replay, const struct hs_past *past)
{
	struct hs_sites *sites = context;
	const bool by_process = sites->kind == HS_SITES_PROCESSES;
	hs_vector_for_each(old, &past->sites[by_process ? HS_SITES_HEAP : sites->kind].list) {
		const uint32_t key =
			by_process ? replay->threads.items[replay->thread].member : old->stack;
		struct hs_figures *figures = &site_of(sites, key)->figures;
		figures->allocations += old->allocated.blocks - old->live.blocks;
		figures->allocated_bytes += old->allocated.bytes - old->live.bytes;
		figures->temporary += old->temporary;
		figures->variance.allocations += old->allocated_variance.blocks;
		figures->variance.allocated_bytes +=
			old->allocated_variance.bytes - old->live_variance;
	}
}

struct hs_listener hs_sites_listener(struct hs_sites *sites)
{
	static const struct hs_listener listeners[] = {
		[HS_SITES_HEAP] = { .allocate = on_allocate, .free = on_free },
		[HS_SITES_POOLS] = { .pool_allocate = on_pool_allocate, .pool_free = on_pool_free },
		[HS_SITES_ANONYMOUS_MAPPINGS] = { .map = on_map, .unmap = on_unmap },
		[HS_SITES_FILE_MAPPINGS] = { .map = on_map, .unmap = on_unmap },
		[HS_SITES_INHERITED] = { 0 },
		[HS_SITES_PROCESSES] = { .allocate = on_allocate, .free = on_free },
	};

	struct hs_listener listener = listeners[sites->kind];
	listener.context = sites;
	listener.hears_exits = true;
	listener.past = sites->kind <= HS_SITES_FILE_MAPPINGS ? on_past : NULL;
	listener.member_past = sites->kind != HS_SITES_INHERITED ? on_member_past : NULL;
	return listener;
}

void hs_sites_add_inherited(struct hs_sites *sites, const struct hs_replay *replay,
                            struct hs_filter *filter)
{

	if (!replay->totals.inherited.live.blocks)
		return;

	const struct hs_live_block *block;
	for (size_t position = 0; (block = hs_replay_next_block(replay, &position));) {
		if (block->inherited && hs_filter_keeps(filter, block->stack, block->thread))
			add_block(sites, replay, block);
	}
}

static void suppress(struct hs_figures *figures)
{
	figures->suppressed_bytes = figures->live_bytes;
	figures->suppressed_blocks = figures->live_blocks;
	figures->live_bytes = figures->live_blocks = 0;
	figures->variance.live_bytes = figures->variance.live_blocks = 0;
}

/*
 * The merged site keeps the whole stack of the one that allocated most. The order stays that of the
 * stacks in memory: sorting would cost a large program's report a cache miss for each frame.
 */
void hs_site_list_merge(hs_site_list *list, struct hs_stacks *stacks)
{
	struct hs_hash_map index_by_caller = { 0 };
	hs_auto_free uint64_t *most_bytes = hs_alloc(list->count, sizeof(*most_bytes));
	size_t kept = 0;

	hs_vector_for_each(site, list) {

		uint64_t bytes = site->figures.allocated_bytes;
		bool added;
		uint64_t *index =
			hs_hash_map_put(&index_by_caller, hs_site_key(stacks, site->stack), &added);
		if (added) {
			*index = kept;
			most_bytes[kept] = bytes;
			list->items[kept++] = *site;
			continue;
		}
		struct hs_site *merged = &list->items[*index];
		hs_figures_add(&merged->figures, &site->figures);
		if (bytes > most_bytes[*index] ||
		    (bytes == most_bytes[*index] && site->stack < merged->stack)) {
			most_bytes[*index] = bytes;
			merged->stack = site->stack;
		}
	}
	list->count = kept;
	hs_hash_map_free(&index_by_caller);
}

struct hs_figures hs_site_list_finish(hs_site_list *list, struct hs_filter *filter, bool suppresses)
{
	struct hs_figures total = { 0 };
	hs_vector_for_each(site, list) {
		if (suppresses && site->figures.live_blocks &&
		    hs_filter_suppression(filter, site->stack))
			suppress(&site->figures);
		hs_figures_add(&total, &site->figures);
	}
	if (hs_wrappers_any(&filter->stacks->wrappers))
		hs_site_list_merge(list, filter->stacks);
	return total;
}

void hs_sites_finish(struct hs_sites *sites, const struct hs_replay *replay,
                     struct hs_filter *filter)
{
	sites->peak = peak_of(sites, replay);
	hs_vector_free(&sites->index_by_stack);
	hs_vector_for_each(site, &sites->list)
		save_for_peak(site, sites->peak.event);
	for (size_t i = 0; replay->ended && i < sites->left_by_index.count; i++) {
		const struct hs_left *left = &sites->left_by_index.items[i];
		struct hs_figures *figures = &sites->list.items[i].figures;
		figures->live_blocks += left->weight.blocks;
		figures->live_bytes += left->weight.bytes;
		figures->variance.live_blocks += left->variance.blocks;
		figures->variance.live_bytes += left->variance.bytes;
	}
	hs_vector_free(&sites->left_by_index);

	if (sites->kind != HS_SITES_PROCESSES)
		sites->total = hs_site_list_finish(&sites->list, filter,
		                                   sites->kind == HS_SITES_HEAP ||
		                                           sites->kind == HS_SITES_POOLS);
}

int hs_site_compare(const struct hs_site *a, const struct hs_site *b, enum hs_metric metric)
{
	int order = hs_figures_compare(&a->figures, &b->figures, metric);
	return order ? order : hs_compare_u64(a->stack, b->stack);
}

static int compare_sites(const void *a, const void *b, void *metric)
{
	return hs_site_compare(a, b, *(enum hs_metric *)metric);
}

void hs_sites_sort(hs_site_list *list, enum hs_metric metric)
{
	if (list->count)
		qsort_r(list->items, list->count, sizeof(*list->items), compare_sites, &metric);
}

void hs_sites_free(struct hs_sites *sites)
{
	hs_vector_free(&sites->list);
	hs_vector_free(&sites->left_by_index);
	hs_vector_free(&sites->index_by_stack);
}

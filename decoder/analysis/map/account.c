/* decoder/analysis/map/account.c: what the resident pages hold, and who pins them. */
#include <math.h>

#include "decoder/analysis/map/state.h"
#include "decoder/replay/sampling.h"

enum {
	/* A sample stands for a later moment while the heap has moved by less than this part. */
	TOLERATED_PART = 50
};

const struct hs_rss_part_name hs_rss_part_names[HS_RSS_PARTS] = {
	[HS_RSS_LIVE] = { "live_bytes", "live blocks" },
	[HS_RSS_OVERHEAD] = { "overhead_bytes", "allocator overhead (estimate)" },
	[HS_RSS_PINNED] = { "pinned_bytes", "free, pinned by live neighbours" },
	[HS_RSS_UNRETURNED] = { "unreturned_bytes", "free pages not returned" },
	[HS_RSS_MAPPINGS] = { "mapping_bytes", "the program's mappings" },
	[HS_RSS_CODE] = { "code_bytes", "code and static data" },
	[HS_RSS_STACKS] = { "stack_bytes", "stacks" },
	[HS_RSS_TRACER] = { "tracer_bytes", "the tracer" },
};

struct site {
	struct hs_pinning_site figures;
	uint64_t last_page; /* Plus one. */
	bool is_left_out;   /* By the filter. It still takes its share of a page. */
};

struct place {
	uint32_t site_plus_one;
	uint32_t share;
};

/* Visits the blocks by address, and with them the pages that they do not fill. */
struct walk {
	struct hs_map *map;
	struct hs_filter *filter;
	HS_VECTOR(struct site) sites;
	HS_VECTOR(struct place) place_by_stack; /* Two for each stack: kept, left out. */
	struct hs_pair_table rows;

	uint64_t page;
	uint64_t used_bytes;
	HS_VECTOR(uint32_t) sites_on_page;

	struct hs_map_area run; /* Of resident pages: the last that was looked up. */
};

static uint64_t resident_bytes(struct walk *walk, uint64_t start, uint64_t end)
{
	if (start >= walk->run.start && end <= walk->run.end)
		return end - start;
	const struct hs_map_area *run = hs_areas_find(&walk->map->resident, start);
	if (run)
		walk->run = *run;
	return hs_areas_cover(&walk->map->resident, start, end);
}

/* Adds the block to its row. */
static struct site *site_of(struct walk *walk, const struct hs_map_block *block)
{
	const bool is_left_out = !hs_filter_keeps(walk->filter, block->stack, block->thread);
	struct place *place =
		hs_vector_at_grown(&walk->place_by_stack, (size_t)block->stack * 2 + is_left_out);
	if (!place->site_plus_one) {
		const uint32_t index = hs_pair_table_id(
			&walk->rows, is_left_out, hs_group_key(walk->filter->stacks, block->stack));
		if (index == walk->sites.count)
			hs_vector_push(&walk->sites, { .figures.stack = block->stack,
			                               .is_left_out = is_left_out });
		hs_shares *shares = &walk->sites.items[index].figures.shares;
		*place = (struct place){ index + 1, (uint32_t)shares->count };
		hs_vector_push(shares, { .stack = block->stack });
	}
	struct site *site = &walk->sites.items[place->site_plus_one - 1];
	site->figures.shares.items[place->share].value += block->size;
	site->figures.live_bytes += block->size;
	site->figures.live_blocks++;
	return site;
}

static void leave_page(struct walk *walk)
{
	uint64_t page_bytes = walk->map->page_bytes;
	uint64_t free_bytes = walk->used_bytes ? page_bytes - walk->used_bytes : 0;
	size_t sharers = walk->sites_on_page.count;

	if (free_bytes && resident_bytes(walk, walk->page, walk->page + page_bytes))
		walk->map->rss.part_bytes[HS_RSS_PINNED] += free_bytes;
	for (size_t i = 0; free_bytes && i < sharers; i++) {
		struct site *site = &walk->sites.items[walk->sites_on_page.items[i]];
		site->figures.pinned_bytes += free_bytes / sharers + (i < free_bytes % sharers);
		site->figures.pages++;
	}
	walk->sites_on_page.count = 0;
	walk->used_bytes = 0;
}

/* `site` is NULL if pinning is not wanted. */
static void use_page(struct walk *walk, uint64_t page, uint64_t bytes, struct site *site)
{
	if (page != walk->page)
		leave_page(walk);
	walk->page = page;
	walk->used_bytes += bytes;
	if (site && site->last_page != page + 1) {
		site->last_page = page + 1;
		hs_vector_push(&walk->sites_on_page, (uint32_t)(site - walk->sites.items));
	}
}

/* Like those of jemalloc, tcmalloc and mimalloc: four classes to each doubling. */
static uint64_t size_class(uint64_t size, uint64_t page_bytes)
{
	if (size <= 128)
		return size <= 8 ? 8 : hs_align_up(size, 16);
	uint64_t step = (uint64_t)1 << (61 - __builtin_clzll(size - 1));
	return hs_align_up(size, HS_MIN(step, page_bytes));
}

/* The block with its header and rounding, as far as they can be told. */
static struct hs_map_area extent_of(const struct hs_space *space, const struct hs_map_block *block)
{
	struct hs_map_area extent = { .start = block->address };
	if (!space->is_glibc) {
		extent.end = extent.start + size_class(block->size, hs_space_page_bytes(space));
	} else if (!hs_space_maps_alone(space, block->address, block->size, &extent)) {
		uint64_t chunk = hs_align_up(block->size + HS_GLIBC_HEADER_BYTES, 16);
		extent.start -= HS_MIN(extent.start, HS_GLIBC_HEADER_BYTES);
		extent.end = extent.start + HS_MAX(chunk, HS_GLIBC_LEAST_CHUNK_BYTES);
	}
	return extent;
}

static void add_block(struct walk *walk, const struct hs_map_block *block, uint64_t start,
                      uint64_t end)
{
	uint64_t *parts = walk->map->rss.part_bytes;
	uint64_t live = resident_bytes(walk, block->address, block->address + block->size);
	parts[HS_RSS_LIVE] += live;
	parts[HS_RSS_OVERHEAD] += resident_bytes(walk, start, end) - live;

	struct site *site = walk->filter ? site_of(walk, block) : NULL;
	uint64_t page_bytes = walk->map->page_bytes;
	uint64_t first = hs_align_down(start, page_bytes),
		 last = hs_align_down(end - 1, page_bytes);
	use_page(walk, first, HS_MIN(end, first + page_bytes) - start, site);
	if (last != first)
		use_page(walk, last, end - last, site);
}

static void walk_blocks(struct walk *walk, const struct hs_space *space)
{
	const struct hs_map *map = walk->map;
	uint64_t lowest = 0;

	hs_vector_for_each(block, &map->blocks) {
		struct hs_map_area extent = extent_of(space, block);
		bool is_last = block + 1 == map->blocks.items + map->blocks.count;
		uint64_t start = HS_MAX(extent.start, lowest);
		lowest = is_last ? extent.end : HS_MIN(extent.end, block[1].address);
		add_block(walk, block, start, lowest);
	}
	leave_page(walk);
}

static int compare_pinning(const void *left, const void *right)
{
	const struct hs_pinning_site *a = left, *b = right;
	int order = hs_compare_u64(b->pinned_bytes, a->pinned_bytes);
	return order ? order : hs_compare_u64(a->stack, b->stack);
}

static void account_for_blocks(struct hs_map *map, const struct hs_space *space,
                               struct hs_filter *filter)
{
	struct walk walk = { .map = map, .filter = filter };
	walk_blocks(&walk, space);

	hs_vector_for_each(site, &walk.sites) {
		if (site->figures.pinned_bytes && !site->is_left_out)
			hs_vector_push(&map->pinning, site->figures);
		else
			hs_vector_free(&site->figures.shares);
	}
	hs_vector_sort(&map->pinning, compare_pinning);
	hs_vector_free(&walk.sites);
	hs_vector_free(&walk.place_by_stack);
	hs_vector_free(&walk.sites_on_page);
	hs_pair_table_free(&walk.rows);
}

static uint64_t minus(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static struct hs_weight weight_of(const struct hs_space *space, const struct hs_map_block *block)
{
	const struct hs_live_block *live = hs_replay_find_block(space->replay, block->address);
	return live ? hs_replay_weight(space->replay, live) : (struct hs_weight){ 1, block->size };
}

static int compare_gaps(const void *a, const void *b)
{
	return hs_compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t gap_after(const struct hs_map *map, const struct hs_map_block *block)
{
	return block + 1 < map->blocks.items + map->blocks.count ? block[1].address - block->address
	                                                         : HS_ADDRESS_LIMIT;
}

/*
 * A sample stands for blocks that lie scattered over a stretch around it, which is taken to be as
 * long as the usual gap between samples. The chance that a page has none of them gives the pinning.
 */
static void estimate_from_samples(struct hs_map *map, const struct hs_space *space,
                                  uint64_t heap_bytes)
{
	HS_VECTOR(uint64_t) gaps = { 0 };
	hs_vector_for_each(block, &map->blocks)
		hs_vector_push(&gaps, gap_after(map, block));
	hs_vector_sort(&gaps, compare_gaps);
	const uint64_t median = gaps.count ? gaps.items[gaps.count / 2] : 0;
	/* The mean of gaps between random points is their median over ln 2. */
	const double stretch =
		gaps.count ? fmin((double)median / M_LN2, (double)heap_bytes / (double)gaps.count)
			   : 0;
	hs_vector_free(&gaps);

	double live = 0, taken = 0, occupied = 0;
	hs_vector_for_each(block, &map->blocks) {
		const struct hs_weight weight = weight_of(space, block);
		const struct hs_map_area extent = extent_of(space, block);
		const double size = (double)(extent.end - extent.start);
		const double count = block->size ? (double)weight.bytes / (double)block->size : 0;
		const double share =
			(double)hs_areas_cover(&map->resident, extent.start, extent.end) / size;
		const double touched = count * (size + (double)map->page_bytes);
		live += share * (double)weight.bytes;
		taken += share * count * size;
		occupied += share *
		            fmax(count * size, stretch ? -stretch * expm1(-touched / stretch) : 0);
	}
	uint64_t *parts = map->rss.part_bytes;
	parts[HS_RSS_LIVE] = (uint64_t)fmin(live, (double)heap_bytes);
	parts[HS_RSS_OVERHEAD] =
		minus((uint64_t)fmin(taken, (double)heap_bytes), parts[HS_RSS_LIVE]);
	parts[HS_RSS_PINNED] = minus((uint64_t)fmin(occupied, (double)heap_bytes),
	                             parts[HS_RSS_LIVE] + parts[HS_RSS_OVERHEAD]);
}

static void count_free_in_arenas(struct hs_map *map, const struct hs_space *space,
                                 const hs_area_list *layout, uint64_t resident_bytes)
{
	uint64_t taken = 0;
	hs_vector_for_each(block, &map->blocks) {
		const struct hs_map_area *area = hs_areas_find(layout, block->address);
		if (area && area->kind == HS_AREA_THREAD_ARENA)
			taken += map->knows_every_block ? block->size
			                                : weight_of(space, block).bytes;
	}
	const uint64_t *parts = map->rss.part_bytes;
	map->rss.arena_bytes = HS_MIN(minus(resident_bytes, taken),
	                              parts[HS_RSS_PINNED] + parts[HS_RSS_UNRETURNED]);
}

static void settle_total(struct hs_rss_account *rss, const struct hs_space *space,
                         uint64_t unexplained_bytes)
{
	const struct hs_memory_note *sample = &space->replay->totals.memory;
	uint64_t explained = 0;
	for (size_t part = 0; part < HS_RSS_PARTS; part++)
		explained += rss->part_bytes[part];

	rss->has_pages = space->has_pages;
	rss->has_sample = space->has_sample;
	rss->sample_rss_bytes = HS_MIN(sample->rss_bytes, HS_ADDRESS_LIMIT);
	rss->sample_time_us = space->sample_time_us;
	rss->is_estimate =
		!space->has_sample || space->moved_bytes > sample->rss_bytes / TOLERATED_PART;
	rss->rss_bytes = rss->is_estimate ? explained + unexplained_bytes : rss->sample_rss_bytes;
	rss->remainder_bytes = (int64_t)(rss->rss_bytes - explained);
}

void hs_map_account(struct hs_map *map, const struct hs_space *space, const hs_area_list *layout,
                    struct hs_filter *filter)
{
	uint64_t by_kind[HS_AREA_UNMAPPED + 1] = { 0 };
	uint64_t heap_bytes = 0;
	hs_vector_for_each(area, layout) {
		uint64_t bytes = hs_areas_cover(&map->resident, area->start, area->end);
		by_kind[area->kind] += bytes;
		heap_bytes += hs_area_holds_blocks(area->kind) ? bytes : 0;
	}

	uint64_t *parts = map->rss.part_bytes;
	parts[HS_RSS_MAPPINGS] = by_kind[HS_AREA_MAPPING] + by_kind[HS_AREA_MAPPED_FILE];
	parts[HS_RSS_CODE] = by_kind[HS_AREA_MODULE];
	parts[HS_RSS_STACKS] = by_kind[HS_AREA_STACK];
	parts[HS_RSS_TRACER] = by_kind[HS_AREA_TRACER];
	uint64_t unexplained = by_kind[HS_AREA_ANONYMOUS];
	if (!space->has_pages) {
		const struct hs_memory_note *first = &space->first_sample;
		parts[HS_RSS_CODE] =
			HS_MIN(space->replay->totals.memory.rss_file_bytes, HS_ADDRESS_LIMIT);
		/* What a forked child starts with is its parent's heap, which is counted. */
		if (space->replay->inheritance != HS_INHERITS_KNOWN)
			unexplained += HS_MIN(minus(first->rss_bytes, first->rss_file_bytes),
			                      HS_ADDRESS_LIMIT);
	}

	const struct hs_replay *replay = space->replay;
	map->rss.file_bytes = by_kind[HS_AREA_MAPPED_FILE];
	map->rss.knows_free_space =
		map->knows_every_block ||
		(replay->process->sample_bytes && space->has_pages && !replay->totals.pauses &&
	         !replay->ancestor_paused && replay->inheritance != HS_INHERITS_UNKNOWN &&
	         !replay->process->is_attached && !hs_replay_is_bypassed(replay));
	if (map->rss.knows_free_space) {
		if (map->knows_every_block)
			account_for_blocks(map, space, filter);
		else
			estimate_from_samples(map, space, heap_bytes);
		parts[HS_RSS_UNRETURNED] =
			minus(heap_bytes,
		              parts[HS_RSS_LIVE] + parts[HS_RSS_OVERHEAD] + parts[HS_RSS_PINNED]);
		if (by_kind[HS_AREA_THREAD_ARENA])
			count_free_in_arenas(map, space, layout, by_kind[HS_AREA_THREAD_ARENA]);
	} else {
		parts[HS_RSS_LIVE] = HS_MIN(map->live_bytes, HS_ADDRESS_LIMIT);
		unexplained += minus(heap_bytes, map->live_bytes);
	}
	settle_total(&map->rss, space, unexplained);
}

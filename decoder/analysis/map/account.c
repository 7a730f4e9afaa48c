/* decoder/analysis/map/account.c: what the resident pages hold, and who pins them. */
#include "decoder/analysis/map/state.h"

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

/* Visits the blocks by address, and with them the pages that they do not fill. */
struct walk {
	struct hs_map *map;
	struct hs_filter *filter;
	HS_VECTOR(struct site) sites;
	HS_VECTOR(uint32_t) site_by_stack; /* Plus one. Two for each stack: kept, left out. */
	struct hs_hash_map site_by_caller;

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

/* Stacks that differ only in their wrappers are one site. */
static uint32_t site_of(struct walk *walk, uint32_t stack, bool is_left_out)
{
	uint32_t *known = hs_vector_at_grown(&walk->site_by_stack, (size_t)stack * 2 + is_left_out);
	if (*known)
		return *known - 1;

	const struct hs_frame_cursor caller = hs_frames_of(walk->filter->stacks, stack);
	uint64_t *index =
		hs_hash_map_put(&walk->site_by_caller,
	                        hs_pair_key(caller.stack, caller.index * 2 + is_left_out), NULL);
	if (!*index) {
		hs_vector_push(&walk->sites,
		               { .figures.stack = stack, .is_left_out = is_left_out });
		*index = walk->sites.count;
	}
	*known = (uint32_t)*index;
	return *known - 1;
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

	struct site *site = NULL;
	if (walk->filter) {
		bool is_kept = hs_filter_keeps(walk->filter, block->stack, block->thread);
		uint32_t index = site_of(walk, block->stack, !is_kept);
		site = &walk->sites.items[index];
		site->figures.live_bytes += block->size;
		site->figures.live_blocks++;
	}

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
	}
	hs_vector_sort(&map->pinning, compare_pinning);
	hs_vector_free(&walk.sites);
	hs_vector_free(&walk.site_by_stack);
	hs_vector_free(&walk.sites_on_page);
	hs_hash_map_free(&walk.site_by_caller);
}

static uint64_t minus(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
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
		if (space->replay->process->origin == HS_ORIGIN_EXEC)
			unexplained += HS_MIN(minus(first->rss_bytes, first->rss_file_bytes),
			                      HS_ADDRESS_LIMIT);
	}

	if (map->knows_every_block) {
		account_for_blocks(map, space, filter);
		parts[HS_RSS_UNRETURNED] =
			minus(heap_bytes,
		              parts[HS_RSS_LIVE] + parts[HS_RSS_OVERHEAD] + parts[HS_RSS_PINNED]);
	} else {
		parts[HS_RSS_LIVE] = HS_MIN(map->live_bytes, HS_ADDRESS_LIMIT);
		unexplained += minus(heap_bytes, map->live_bytes);
	}
	settle_total(&map->rss, space, unexplained);
}

#include "decoder/analysis/map/map.h"

#include "decoder/analysis/map/state.h"
#include "decoder/base/address_sort.h"

enum {
	LEAST_HOLE_BYTES = 1 << 20,
	/* Event times follow the kernel's tick, which may be this coarse. */
	CLOCK_STEP_US = 10 * 1000,
};

static void gather_blocks(struct hs_map *map, const struct hs_replay *replay)
{
	const struct hs_live_block *block;
	for (size_t at = 0; (block = hs_replay_next_block(replay, &at));) {
		if (block->address < HS_ADDRESS_LIMIT)
			hs_vector_push(&map->blocks, { block->address, block->size, block->stack,
			                               block->thread });
	}
	hs_vector_sort_by_address(&map->blocks);

	/* Blocks overlap only where a free was missed, and then the later address is the truth. */
	for (size_t i = 0; i < map->blocks.count; i++) {
		struct hs_map_block *own = &map->blocks.items[i];
		uint64_t limit = i + 1 < map->blocks.count ? own[1].address : HS_ADDRESS_LIMIT;
		own->size = HS_MIN(own->size, limit - own->address);
	}
}

static int compare_for_drawing(const void *left, const void *right)
{
	const struct hs_map_area *a = left, *b = right;
	if (a->kind != b->kind)
		return hs_compare_u64(a->kind, b->kind);
	if (a->kind == HS_AREA_THREAD_ARENA && a->id != b->id)
		return hs_compare_u64(a->id, b->id);
	return hs_compare_u64(a->start, b->start);
}

static void choose_areas(struct hs_map *map, const hs_area_list *layout)
{
	size_t next = 0;
	hs_vector_for_each(known, layout) {
		struct hs_map_area area = *known;
		for (; next < map->blocks.count && map->blocks.items[next].address < area.end;
		     next++) {
			area.live_bytes += map->blocks.items[next].size;
			area.live_blocks++;
		}
		if (area.kind > HS_AREA_MAPPING)
			continue;
		if (area.kind == HS_AREA_MAPPING)
			area.live_bytes = area.end - area.start;
		area.resident_bytes = hs_areas_cover(&map->resident, area.start, area.end);
		hs_vector_push(&map->areas, area);
	}
	hs_vector_sort(&map->areas, compare_for_drawing);
}

struct hs_map hs_map_take(const struct hs_space *space, struct hs_filter *filter)
{
	const struct hs_replay *replay = space->replay;
	struct hs_map map = {
		.at = replay->now,
		.page_bytes = hs_space_page_bytes(space),
		.live_bytes = replay->totals.heap.live_bytes + replay->totals.inherited.live.bytes,
		.inherited_bytes = replay->totals.inherited.live.bytes,
		.knows_every_block = hs_replay_knows_every_block(replay),
		.is_glibc = space->is_glibc,
		.resident = hs_space_resident(space),
	};
	gather_blocks(&map, replay);

	hs_auto_areas hs_area_list layout = hs_space_lay_out(space, &map);
	choose_areas(&map, &layout);
	hs_map_account(&map, space, &layout, filter);
	hs_map_advise(&map, space);
	return map;
}

void hs_map_free(struct hs_map *map)
{
	hs_vector_free(&map->areas);
	hs_vector_for_each(site, &map->pinning)
		hs_vector_free(&site->shares);
	hs_vector_free(&map->pinning);
	hs_vector_free(&map->advice);
	hs_vector_free(&map->blocks);
	hs_vector_free(&map->resident);
}

static void add_piece(struct hs_map *map, struct hs_map_area piece)
{
	piece.resident_bytes = hs_areas_cover(&map->resident, piece.start, piece.end);
	if (piece.kind >= HS_AREA_LARGE_BLOCK)
		piece.live_bytes = piece.end - piece.start;
	if (piece.end > piece.start)
		hs_vector_push(&map->areas, piece);
}

static void add_without_holes(struct hs_map *map, const struct hs_map_area *mapping)
{
	struct hs_map_area piece = *mapping;
	piece.end = piece.start;
	for (size_t i = hs_areas_from(&map->resident, piece.start); piece.end < mapping->end; i++) {
		struct hs_map_area run = { mapping->end, mapping->end, .id = 0 };
		if (i < map->resident.count && map->resident.items[i].start < mapping->end)
			run = map->resident.items[i];
		if (run.start >= piece.end + LEAST_HOLE_BYTES) {
			map->hidden_bytes += run.start - piece.end;
			add_piece(map, piece);
			if (piece.end > piece.start)
				piece.live_bytes = piece.live_blocks = 0;
			piece.start = run.start;
		}
		piece.end = HS_MIN(run.end, mapping->end);
	}
	/* What is left of an area that has blocks keeps their count, even if all are untouched. */
	if (piece.live_blocks && piece.start == piece.end)
		piece.start -= map->page_bytes;
	add_piece(map, piece);
}

void hs_map_hide_untouched(struct hs_map *map)
{
	uint64_t untouched = 0, all = 0;
	hs_vector_for_each(area, &map->areas) {
		all += area->end - area->start;
		if (area->kind >= HS_AREA_ALLOCATOR)
			untouched += area->end - area->start - area->resident_bytes;
	}
	if (untouched <= all / 2)
		return;

	__auto_type whole = map->areas;
	memset(&map->areas, 0, sizeof(map->areas));
	hs_vector_for_each(area, &whole) {
		if (area->kind >= HS_AREA_ALLOCATOR)
			add_without_holes(map, area);
		else
			hs_vector_push(&map->areas, *area);
	}
	hs_vector_free(&whole);
}

static uint64_t step_between(uint64_t from, uint64_t to, size_t step, size_t steps)
{
	return from + (uint64_t)((unsigned __int128)(to - from) * step / steps);
}

void hs_map_play_to_frame(struct hs_replay *replay, struct hs_instant from, struct hs_instant to,
                          size_t index, size_t count)
{
	if (index + 1 < count && (to.time_us - from.time_us) / count >= CLOCK_STEP_US) {
		hs_replay_run_to_time(replay,
		                      step_between(from.time_us, to.time_us, index + 1, count));
		return;
	}
	uint64_t event = step_between(from.event, to.event, index + 1, count);
	if (replay->now.event < event)
		hs_replay_run_to_event(replay, event);
}

struct hs_area_name hs_area_name(const struct hs_replay *replay, const struct hs_map_area *area)
{
	static const char *const allocators[] = { "jemalloc", "tcmalloc", "mimalloc" };
	struct hs_text path = replay->process->allocator;
	const char *allocator = "allocator";
	for (size_t i = 0; i < HS_COUNT_OF(allocators); i++) {
		if (path.size &&
		    memmem(path.bytes, path.size, allocators[i], strlen(allocators[i])))
			allocator = allocators[i];
	}

	struct hs_area_name name;
	if (area->kind == HS_AREA_THREAD_ARENA)
		snprintf(name.text, sizeof(name.text), "thread arena %u", area->id);
	else if (area->kind == HS_AREA_ALLOCATOR)
		snprintf(name.text, sizeof(name.text), "%s region", allocator);
	else
		snprintf(name.text, sizeof(name.text), "%s",
		         area->kind == HS_AREA_MAIN_HEAP     ? "main heap"
		         : area->kind == HS_AREA_LARGE_BLOCK ? "large block"
		                                             : "program mapping");
	return name;
}

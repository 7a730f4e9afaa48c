/* decoder/analysis/map/layout.c: names the areas, by laying surer knowledge over vaguer. */
#include "decoder/analysis/map/state.h"

enum {
	MOST_GUARD_BYTES = 1 << 20
};

/* Takes the layer's areas, in any order. */
static void paint(hs_area_list *layout, hs_area_list *layer)
{
	hs_areas_settle(layer);
	hs_areas_overlay(layout, layer);
	hs_areas_free(layer);
}

static bool has_held_blocks(const struct hs_space *space, const struct hs_map_area *area)
{
	uint64_t window_bytes = hs_space_page_bytes(space) * HS_WINDOW_PAGES;
	uint64_t first = hs_align_up(area->start, window_bytes) / window_bytes;
	uint64_t end = HS_MIN(area->end / window_bytes, first + 4096);
	for (uint64_t index = first; index < end; index++) {
		if (hs_hash_map_find(&space->used_windows, index))
			return true;
	}
	return false;
}

/* A thread's stack is anonymous memory just above a small guard. */
static hs_area_list surveyed_areas(const struct hs_space *space)
{
	hs_area_list layout = { 0 };
	hs_vector_for_each(area, &space->surveyed) {
		struct hs_map_area named = *area;
		const struct hs_map_area *below = area > space->surveyed.items ? area - 1 : NULL;
		if (area->kind == HS_AREA_ANONYMOUS && below && below->kind == HS_AREA_NO_ACCESS &&
		    below->end == area->start &&
		    (below->end - below->start <= MOST_GUARD_BYTES ||
		     below->end % HS_GLIBC_ARENA_BYTES == hs_space_page_bytes(space)))
			named.kind = HS_AREA_STACK;
		hs_areas_append(&layout, named);
	}

	hs_area_list released = { 0 };
	hs_vector_for_each(area, &space->released)
		hs_vector_push(&released, *area);
	paint(&layout, &released);
	return layout;
}

static void paint_modules(hs_area_list *layout, const struct hs_space *space)
{
	const struct hs_modules *modules = &space->replay->modules;
	hs_area_list layer = { 0 };
	hs_vector_for_each(index, &modules->loaded) {
		const struct hs_module_load *load = &modules->loads.items[*index];
		bool is_tracer = load->module->role == HS_MODULE_TRACER;
		hs_vector_push(&layer,
		               hs_space_pages_of(space, load->start, load->size,
		                                 is_tracer ? HS_AREA_TRACER : HS_AREA_MODULE));
	}
	paint(layout, &layer);
}

static struct hs_map_area area_of_mapping(const struct hs_space *space,
                                          const struct hs_mapping *mapping)
{
	enum hs_area_kind kind = mapping->flags & HS_MAP_ALLOCATOR ? HS_AREA_ALLOCATOR
	                         : mapping->flags & HS_MAP_FILE    ? HS_AREA_MAPPED_FILE
	                                                           : HS_AREA_MAPPING;
	struct hs_map_area area = hs_space_pages_of(space, mapping->address, mapping->size, kind);
	area.id = kind == HS_AREA_MAPPING ? mapping->stack : 0;
	return area;
}

/* The tracer does not see mprotect(), so a survey knows better which parts have no access. */
static void paint_mappings(hs_area_list *layout, const struct hs_space *space)
{
	hs_area_list older = { 0 }, closed = { 0 }, newer = { 0 };
	for (const struct hs_mapping *mapping = hs_replay_mapping_from(space->replay, 0); mapping;
	     mapping = hs_replay_mapping_from(space->replay, mapping->address + mapping->size)) {
		struct hs_map_area area = area_of_mapping(space, mapping);
		bool is_older = mapping->event < space->survey_event;
		if (!is_older && mapping->flags & HS_MAP_RESERVED)
			area.kind = HS_AREA_NO_ACCESS;
		hs_vector_push(is_older ? &older : &newer, area);
	}
	hs_vector_for_each(area, layout) {
		if (area->kind == HS_AREA_NO_ACCESS)
			hs_vector_push(&closed, *area);
	}
	paint(layout, &older);
	paint(layout, &closed);
	paint(layout, &newer);
}

static void paint_heaps(hs_area_list *layout, const struct hs_space *space,
                        const struct hs_map *map)
{
	hs_area_list heaps = { 0 }, large = { 0 };
	hs_vector_push(&heaps, space->main_heap);
	hs_vector_for_each(arena, &space->arenas)
		hs_vector_push(&heaps, *arena);
	paint(layout, &heaps);

	hs_vector_for_each(block, &map->blocks) {
		struct hs_map_area mapping;
		if (hs_space_maps_alone(space, block->address, block->size, &mapping))
			hs_vector_push(&large, mapping);
	}
	paint(layout, &large);
}

/* For an allocator whose mappings were not seen: the blocks give its regions away. */
static void paint_strays(hs_area_list *layout, const struct hs_space *space,
                         const struct hs_map *map)
{
	hs_area_list layer = { 0 };
	const struct hs_map_area *area = NULL;

	hs_vector_for_each(block, &map->blocks) {
		struct hs_map_area pages = hs_space_pages_of(
			space, block->address, HS_MAX(block->size, 1), HS_AREA_ALLOCATOR);
		if (!area || block->address >= area->end) {
			area = hs_areas_find(layout, block->address);
			if (area && area->kind == HS_AREA_ANONYMOUS)
				hs_vector_push(&layer, { area->start, area->end,
				                         .kind = HS_AREA_ALLOCATOR });
		}
		if (area && hs_area_holds_blocks(area->kind)) {
			if (pages.end <= area->end)
				continue;
			pages.kind = area->kind;
			pages.id = area->id;
		}
		struct hs_map_area *last = layer.count ? &layer.items[layer.count - 1] : NULL;
		if (last && last->kind == pages.kind && last->start <= pages.start &&
		    last->end >= pages.start)
			last->end = HS_MAX(last->end, pages.end);
		else
			hs_vector_push(&layer, pages);
	}
	hs_vector_for_each(other, layout) {
		if (other->kind == HS_AREA_ANONYMOUS && has_held_blocks(space, other))
			hs_vector_push(&layer,
			               { other->start, other->end, .kind = HS_AREA_ALLOCATOR });
	}
	paint(layout, &layer);
}

hs_area_list hs_space_lay_out(const struct hs_space *space, const struct hs_map *map)
{
	hs_area_list layout = surveyed_areas(space);
	paint_modules(&layout, space);
	paint_mappings(&layout, space);
	hs_areas_overlay(&layout, &space->tracer);
	paint_heaps(&layout, space, map);
	paint_strays(&layout, space, map);
	return layout;
}

static void add_runs(hs_area_list *runs, const struct hs_space *space, uint64_t window,
                     const uint64_t *bits)
{
	uint64_t first_page = window * HS_WINDOW_PAGES;
	for (uint32_t page = 0; (page = hs_window_run_end(bits, page, false)) < HS_WINDOW_PAGES;) {
		uint32_t end = hs_window_run_end(bits, page, true);
		hs_vector_push(runs, { .start = (first_page + page) << space->page_shift,
		                       .end = (first_page + end) << space->page_shift });
		page = end;
	}
}

/* What was allocated or mapped since the last survey is taken to have been written to. */
hs_area_list hs_space_resident(const struct hs_space *space)
{
	const uint64_t most = space->most_rss_bytes ? space->most_rss_bytes : UINT64_MAX;
	hs_area_list runs = { 0 };
	hs_vector_for_each(window, &space->windows) {
		uint64_t bits[HS_WINDOW_WORDS];
		for (size_t i = 0; i < HS_WINDOW_WORDS; i++)
			bits[i] = window->touched[i] | window->surveyed.bits[i];
		add_runs(&runs, space, window->surveyed.index, bits);
	}

	const struct hs_hash_entry *big;
	for (size_t at = 0; (big = hs_hash_map_next(&space->new_big_sizes, &at));) {
		if (big->value <= most)
			hs_vector_push(&runs, hs_space_pages_of(space, big->key, big->value, 0));
	}

	for (const struct hs_mapping *mapping = hs_replay_mapping_from(space->replay, 0); mapping;
	     mapping = hs_replay_mapping_from(space->replay, mapping->address + mapping->size)) {
		if ((!space->has_pages || mapping->event > space->survey_event) &&
		    mapping->size <= most &&
		    !(mapping->flags & (HS_MAP_ALLOCATOR | HS_MAP_RESERVED | HS_MAP_FILE)))
			hs_vector_push(&runs, hs_space_pages_of(space, mapping->address,
			                                        mapping->size, 0));
	}
	hs_areas_settle(&runs);
	return runs;
}

/* decoder/output/map/data.c: the map for programs, as JSON and as a graymap. */
#include <inttypes.h>

#include "decoder/output/json/stack.h"
#include "decoder/output/map/map.h"

enum {
	PGM_LEAST_WIDTH = 16,
	PGM_VALUES_PER_LINE = 16, /* The format allows lines of 70 characters. */
};

static const char *const kind_names[] = {
	[HS_AREA_MAIN_HEAP] = "main_heap", [HS_AREA_THREAD_ARENA] = "thread_arena",
	[HS_AREA_ALLOCATOR] = "allocator", [HS_AREA_LARGE_BLOCK] = "large_block",
	[HS_AREA_MAPPING] = "mapping",
};

static void write_areas(struct hs_json *json, const struct hs_map_frame *frame)
{
	const uint8_t *value = frame->pixels->values;
	hs_json_begin_array(json, "areas");
	hs_vector_for_each(area, &frame->map->areas) {
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "name", hs_area_name(frame->input->replay, area).text);
		hs_json_string(json, "kind", kind_names[area->kind]);
		hs_json_address(json, "start", area->start);
		hs_json_uint(json, "size", area->end - area->start);
		hs_json_uint(json, "live_bytes", area->live_bytes);
		hs_json_uint(json, "live_blocks", area->live_blocks);
		hs_json_uint(json, "resident_bytes", area->resident_bytes);
		hs_json_begin_array(json, "pixels");
		for (uint64_t left = hs_area_pixels(area, frame->pixels->pixel_bytes); left; left--)
			hs_json_uint(json, NULL, *value++);
		hs_json_end_array(json);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

static void write_account(struct hs_json *json, const struct hs_map *map)
{
	const struct hs_rss_account *rss = &map->rss;
	hs_json_begin_object(json, "rss");
	hs_json_uint(json, "rss_bytes", rss->rss_bytes);
	for (size_t part = 0; part < HS_RSS_PARTS; part++) {
		bool needs_every_block = part > HS_RSS_LIVE && part <= HS_RSS_UNRETURNED;
		hs_json_uint_or_null(json, hs_rss_part_names[part].member, rss->part_bytes[part],
		                     rss->knows_free_space || !needs_every_block);
	}
	hs_json_int(json, "remainder_bytes", rss->remainder_bytes);
	hs_json_bool(json, "estimated", rss->is_estimate);
	hs_json_bool(json, "pages_measured", rss->has_pages);
	hs_json_uint_or_null(json, "sample_bytes", rss->sample_rss_bytes, rss->has_sample);
	hs_json_uint_or_null(json, "sample_time_us", rss->sample_time_us, rss->has_sample);
	hs_json_end_object(json);
}

void hs_json_advice(struct hs_json *json, const struct hs_map *map)
{
	hs_json_begin_array(json, "advice");
	hs_vector_for_each(advice, &map->advice) {
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "setting", advice->setting);
		hs_json_uint(json, "saved_bytes", advice->saved_bytes);
		hs_json_string(json, "reason", advice->reason);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_json_map_members(struct hs_json *json, const struct hs_map_frame *frame)
{
	const struct hs_map *map = frame->map;
	hs_json_uint(json, "time_us", map->at.time_us);
	hs_json_uint(json, "event", map->at.event);
	hs_json_string(json, "phase", frame->phase);
	hs_json_uint(json, "live_bytes", map->live_bytes);
	hs_json_uint(json, "page_bytes", map->page_bytes);
	hs_json_uint(json, "pixel_bytes", frame->pixels->pixel_bytes);
	write_areas(json, frame);
	write_account(json, map);
	hs_json_uint(json, "mapped_file_bytes", map->rss.file_bytes);
	hs_json_uint_or_null(json, "free_in_arenas_bytes", map->rss.arena_bytes,
	                     map->rss.knows_free_space);
	hs_json_advice(json, map);

	hs_json_begin_array(json, "pinning");
	for (size_t i = 0; i < HS_MIN(map->pinning.count, frame->most_sites); i++) {
		const struct hs_pinning_site *site = &map->pinning.items[i];
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, "pinned_bytes", site->pinned_bytes);
		hs_json_uint(json, "pages", site->pages);
		hs_json_uint(json, "live_bytes", site->live_bytes);
		hs_json_uint(json, "live_blocks", site->live_blocks);
		hs_json_row_members(json, frame->input->stacks, &site->shares);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_write_map_pgm(FILE *file, const struct hs_map_frame *frame)
{
	const struct hs_map_pixels *pixels = frame->pixels;
	size_t width = PGM_LEAST_WIDTH;
	while (width * width < pixels->count)
		width *= 2;
	size_t height = HS_MAX((pixels->count + width - 1) / width, 1);

	fprintf(file, "P2\n# pixel %" PRIu64 "\n", pixels->pixel_bytes);
	uint64_t first = 0;
	hs_vector_for_each(area, &frame->map->areas) {
		fprintf(file, "# area %" PRIu64 " %#" PRIx64 " %" PRIu64 " %s\n", first,
		        area->start, area->end - area->start,
		        hs_area_name(frame->input->replay, area).text);
		first += hs_area_pixels(area, pixels->pixel_bytes);
	}
	fprintf(file, "%zu %zu\n255\n", width, height);
	for (size_t i = 0; i < width * height; i++)
		fprintf(file, "%u%c", i < pixels->count ? pixels->values[i] : UINT8_MAX,
		        (i + 1) % PGM_VALUES_PER_LINE ? ' ' : '\n');
}

#include "decoder/output/html/map_frames.h"

#include "decoder/output/html/columns.h"
#include "decoder/output/map/bands.h"
#include "decoder/output/map/map.h"

enum {
	MOST_PINNING_SITES = 10
};

struct pixel_run {
	uint32_t length;
	uint32_t owner; /* A node, or 0. */
	uint8_t value;
	uint8_t free_kind;
};

static void write_runs(struct hs_json *json, struct hs_site_table *sites,
                       const struct hs_map_pixels *pixels)
{
	HS_VECTOR(struct pixel_run) runs = { 0 };

	for (size_t i = 0; i < pixels->count; i++) {
		uint32_t stack = pixels->owners[i];
		const struct pixel_run next = {
			.length = 1,
			.owner = stack == HS_NO_OWNER ? 0 : hs_site_table_node(sites, stack),
			.value = pixels->values[i],
			.free_kind = pixels->free_kinds[i],
		};
		struct pixel_run *last = runs.count ? &runs.items[runs.count - 1] : NULL;
		if (last && last->owner == next.owner && last->value == next.value &&
		    last->free_kind == next.free_kind)
			last->length++;
		else
			hs_vector_push(&runs, next);
	}

	hs_json_begin_object(json, "runs");
	HS_JSON_COLUMN(json, "length", run, &runs, run->length);
	HS_JSON_COLUMN(json, "value", run, &runs, run->value);
	HS_JSON_COLUMN(json, "free_kind", run, &runs, run->free_kind);
	HS_JSON_COLUMN(json, "owner", run, &runs, run->owner);
	hs_json_end_object(json);
	hs_vector_free(&runs);
}

static void write_band(struct hs_json *json, const struct hs_replay *replay,
                       const struct hs_band *band, uint64_t pixel_bytes)
{
	hs_auto_free char *name = hs_band_name(band, replay);
	hs_auto_free char *figures = hs_band_figures(band);

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "name", name);
	hs_json_string(json, "figures", figures);
	hs_json_begin_array(json, "areas");
	for (const struct hs_map_area *area = band->areas; area < band->areas + band->count;
	     area++) {
		hs_json_begin_object(json, NULL);
		hs_json_address(json, "start", area->start);
		hs_json_uint(json, "pixels", hs_area_pixels(area, pixel_bytes));
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_json_end_object(json);
}

static void write_rss(struct hs_json *json, const struct hs_rss_account *rss)
{
	hs_json_begin_object(json, "rss");
	hs_json_uint(json, "bytes", rss->rss_bytes);
	hs_json_bool(json, "is_estimate", rss->is_estimate);
	hs_json_int(json, "remainder_bytes", rss->remainder_bytes);
	hs_json_begin_array(json, "parts");
	for (size_t i = 0; i < HS_RSS_PARTS; i++) {
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "label", hs_rss_part_names[i].label);
		hs_json_uint(json, "bytes", rss->part_bytes[i]);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_json_end_object(json);
}

static void write_pinning(struct hs_json *json, struct hs_site_table *sites,
                          const struct hs_map *map)
{
	hs_json_begin_array(json, "pinning");
	for (size_t i = 0; i < HS_MIN(map->pinning.count, MOST_PINNING_SITES); i++) {
		const struct hs_pinning_site *site = &map->pinning.items[i];
		hs_json_begin_object(json, NULL);
		hs_stack_table_write_row(json, &sites->stacks, &site->shares);
		hs_json_uint(json, "pinned_bytes", site->pinned_bytes);
		hs_json_uint(json, "live_bytes", site->live_bytes);
		hs_json_uint(json, "live_blocks", site->live_blocks);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_page_write_map(struct hs_json *json, const struct hs_drawn_map *drawn,
                       const struct hs_replay *replay, struct hs_site_table *sites)
{
	const struct hs_bands bands = hs_bands_of(&drawn->map);

	hs_json_begin_object(json, NULL);
	hs_json_uint(json, "pixel_bytes", drawn->pixels.pixel_bytes);
	hs_json_bool(json, "knows_every_block", drawn->map.knows_every_block);
	hs_json_begin_array(json, "bands");
	for (size_t i = 0; i < HS_BANDS; i++) {
		if (bands.items[i].count)
			write_band(json, replay, &bands.items[i], drawn->pixels.pixel_bytes);
	}
	hs_json_end_array(json);
	write_runs(json, sites, &drawn->pixels);
	write_rss(json, &drawn->map.rss);
	hs_json_uint(json, "hidden_bytes", drawn->map.hidden_bytes);
	hs_json_advice(json, &drawn->map);
	write_pinning(json, sites, &drawn->map);
	hs_json_end_object(json);
}

void hs_page_write_map_list(struct hs_json *json, const struct hs_overview *overview,
                            struct hs_instant peak)
{
	size_t most_pixels = 0;

	hs_json_begin_object(json, NULL);
	hs_json_begin_array(json, "frames");
	hs_vector_for_each(drawn, &overview->maps) {
		most_pixels = HS_MAX(most_pixels, drawn->pixels.count);
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, "time_us", drawn->map.at.time_us);
		hs_json_uint(json, "event", drawn->map.at.event);
		hs_json_uint(json, "live_bytes",
		             drawn->map.live_bytes - drawn->map.inherited_bytes);
		hs_json_uint(json, "inherited_bytes", drawn->map.inherited_bytes);
		hs_json_bool(json, "is_peak", drawn->map.at.event == peak.event);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_json_uint(json, "most_pixels", most_pixels);
	hs_json_end_object(json);
}

#include "decoder/output/html/map_frames.h"

#include "decoder/analysis/figures.h"
#include "decoder/output/html/columns.h"
#include "decoder/output/map/bands.h"

enum {
	FRAMES = 32,
	LEAST_PIXEL_BYTES = 64,
	MOST_PIXELS = 40000,
	MOST_PINNING_SITES = 10,
};

struct listed_frame {
	struct hs_instant at;
	uint64_t live_bytes;
};

struct series {
	struct hs_page *page;
	const struct hs_replay *replay;
	const struct hs_space *space;
	struct hs_filter *filter;
	struct hs_site_table *sites;
	uint64_t pixel_bytes; /* It only grows, so that the picture is steady while it plays. */
	size_t most_pixels;
	HS_VECTOR(struct listed_frame) frames;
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

static void write_band(struct hs_json *json, const struct series *series,
                       const struct hs_band *band)
{
	hs_auto_free char *name = hs_band_name(band, series->replay);
	hs_auto_free char *figures = hs_band_figures(band);

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "name", name);
	hs_json_string(json, "figures", figures);
	hs_json_begin_array(json, "areas");
	for (const struct hs_map_area *area = band->areas; area < band->areas + band->count;
	     area++) {
		hs_json_begin_object(json, NULL);
		hs_json_address(json, "start", area->start);
		hs_json_uint(json, "pixels", hs_area_pixels(area, series->pixel_bytes));
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_json_end_object(json);
}

static void write_bands(struct hs_json *json, const struct series *series, const struct hs_map *map)
{
	const struct hs_bands bands = hs_bands_of(map);

	hs_json_begin_array(json, "bands");
	for (size_t i = 0; i < HS_BANDS; i++) {
		if (bands.items[i].count)
			write_band(json, series, &bands.items[i]);
	}
	hs_json_end_array(json);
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
		hs_json_uint(json, "node", hs_site_table_node(sites, site->stack));
		hs_json_uint(json, "pinned_bytes", site->pinned_bytes);
		hs_json_uint(json, "live_bytes", site->live_bytes);
		hs_json_uint(json, "live_blocks", site->live_blocks);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

static void add_frame(struct series *series)
{
	hs_auto_map struct hs_map map = hs_map_take(series->space, series->filter);
	series->pixel_bytes = hs_map_fitting_pixel(&map, series->pixel_bytes, MOST_PIXELS);
	hs_auto_pixels struct hs_map_pixels pixels = hs_map_draw(&map, series->pixel_bytes);
	hs_auto_free char *name = hs_format("map-frame-%zu", series->frames.count);
	hs_vector_push(&series->frames, { map.at, map.live_bytes });
	series->most_pixels = HS_MAX(series->most_pixels, pixels.count);

	struct hs_json *json = hs_page_section(series->page, name);
	hs_json_begin_object(json, NULL);
	hs_json_uint(json, "pixel_bytes", series->pixel_bytes);
	hs_json_bool(json, "knows_every_block", map.knows_every_block);
	write_bands(json, series, &map);
	write_runs(json, series->sites, &pixels);
	write_rss(json, &map.rss);
	write_pinning(json, series->sites, &map);
	hs_json_end_object(json);
}

static void write_list(const struct series *series, struct hs_instant peak)
{
	struct hs_json *json = hs_page_section(series->page, "map");

	hs_json_begin_object(json, NULL);
	hs_json_uint(json, "most_pixels", series->most_pixels);
	hs_json_begin_array(json, "frames");
	hs_vector_for_each(frame, &series->frames) {
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, "time_us", frame->at.time_us);
		hs_json_uint(json, "live_bytes", frame->live_bytes);
		hs_json_bool(json, "is_peak", frame->at.event == peak.event);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_json_end_object(json);
}

/* Plays `count` frames, the last of them at `to`. Where nothing has happened there is none. */
static void add_frames(struct series *series, struct hs_replay *replay, struct hs_instant to,
                       size_t count)
{
	const struct hs_instant from = replay->now;

	for (size_t i = 0; i < count; i++) {
		uint64_t before = replay->now.event;
		hs_map_play_to_frame(replay, from, to, i, count);
		if (replay->now.event != before || !series->frames.count)
			add_frame(series);
	}
}

void hs_page_add_map(struct hs_page *page, struct hs_replay *replay, struct hs_filter *filter,
                     struct hs_site_table *sites, const struct hs_totals *totals,
                     struct hs_instant end)
{
	hs_auto_space struct hs_space *space = hs_space_listen(replay);
	struct series series = { page,   replay, space,
		                 filter, sites,  .pixel_bytes = LEAST_PIXEL_BYTES };
	const struct hs_instant peak = totals->heap.peak;

	/* Starting from what the peak will need, the scale seldom has to change. */
	uint64_t expected_bytes = totals->heap.peak_bytes + totals->heap.peak_bytes / 8;
	while (expected_bytes / series.pixel_bytes > MOST_PIXELS)
		series.pixel_bytes *= 2;

	size_t until_peak =
		1 + hs_share_of(FRAMES - 2, (double)peak.time_us / ((double)end.time_us + 1));
	add_frames(&series, replay, peak, until_peak);
	add_frames(&series, replay, end, FRAMES - until_peak);
	write_list(&series, peak);
	hs_vector_free(&series.frames);
}

/* decoder/output/map/picture.c: the map as a PNG, with labels, a legend and the RSS account. */
#include "decoder/output/map/canvas.h"
#include "decoder/output/map/map.h"
#include "decoder/output/preamble.h"

enum {
	WIDTH = 1024,
	MARGIN = 24,
	RIGHT = MARGIN + WIDTH,
	LINE = 24,
	GAP = 16,
	BAR_HEIGHT = 20,
	LEAST_BAND_HEIGHT = 8,
	MOST_ZOOM = 16,
	ZOOMED_HEIGHT = 640, /* Pixels are drawn larger for as long as they fit in this. */
	ACCOUNT_ROWS = (HS_RSS_PARTS + 2) / 2,
	SITE_ROWS = 3,
};

enum color {
	PAPER = 0xffffff,
	INK = 0x1f2933,
	FAINT_INK = 0x66727f,
	LIVE = 0x17427a,
	PINNED = 0xf0875a,
	UNRETURNED = 0xf6d878,
	ABSENT = 0xe6e9ed,
	MAPPING = 0x3a9188,
};

static const uint32_t free_colors[] = {
	[HS_FREE_PINNED] = PINNED,
	[HS_FREE_UNRETURNED] = UNRETURNED,
	[HS_FREE_ABSENT] = ABSENT,
};

/* The last is for the remainder. */
static const uint32_t part_colors[HS_RSS_PARTS + 1] = {
	LIVE, 0x7fa3d1, PINNED, UNRETURNED, MAPPING, 0x8a7aa8, 0x9cc27f, 0xb59b84, 0xa9b1ba,
};

struct sheet {
	struct hs_canvas canvas;
	const struct hs_map_frame *frame;
	size_t zoom;
	size_t y;
	size_t next_pixel;
};

/* Takes the text, which it frees. */
static size_t put(struct sheet *sheet, size_t x, enum color color, char *text)
{
	x = hs_canvas_text(&sheet->canvas, x, sheet->y, RIGHT, color, text);
	free(text);
	return x;
}

static size_t put_swatch(struct sheet *sheet, size_t x, uint32_t color)
{
	hs_canvas_fill(&sheet->canvas,
	               (struct hs_box){ x, sheet->y, HS_LETTER_HEIGHT, HS_LETTER_HEIGHT }, color);
	return x + HS_LETTER_HEIGHT + HS_LETTER_WIDTH / 2;
}

/* An area may end within a pixel, and a blank one parts it from the next. */
static size_t band_rows(const struct hs_band *room, uint64_t pixel_bytes, size_t zoom)
{
	size_t cells = room->bytes / pixel_bytes + 2 * room->count - 1;
	return (cells - 1) / (WIDTH / zoom) + 1;
}

/* A band that would be a hairline gets taller rows. */
static size_t row_height(const struct hs_band *room, uint64_t pixel_bytes, size_t zoom)
{
	size_t stretched = LEAST_BAND_HEIGHT / band_rows(room, pixel_bytes, zoom);
	return HS_MAX(zoom, stretched);
}

static size_t band_height(const struct hs_band *room, uint64_t pixel_bytes, size_t zoom)
{
	return band_rows(room, pixel_bytes, zoom) * row_height(room, pixel_bytes, zoom);
}

static size_t bands_height(const struct hs_bands *room, uint64_t pixel_bytes, size_t zoom,
                           size_t label_height)
{
	size_t height = 0;
	for (const struct hs_band *band = room->items; band < room->items + HS_BANDS; band++)
		height += band->count ? label_height + band_height(band, pixel_bytes, zoom) : 0;
	return height;
}

static uint32_t color_of(const struct hs_map_pixels *pixels, size_t index,
                         const struct hs_map_area *area)
{
	uint8_t kind = pixels->free_kinds[index];
	uint32_t used = area->kind == HS_AREA_MAPPING ? MAPPING : LIVE;
	if (kind == HS_FREE_ABSENT && pixels->values[index] == 0)
		return hs_color_between(used, ABSENT, 176);
	return hs_color_between(used, free_colors[kind], pixels->values[index]);
}

static void draw_band(struct sheet *sheet, const struct hs_band *band, const struct hs_band *room)
{
	const struct hs_map_pixels *pixels = sheet->frame->pixels;
	size_t zoom = sheet->zoom, columns = WIDTH / zoom, cell = 0;
	size_t height = row_height(room, pixels->pixel_bytes, zoom);
	hs_auto_free char *figures = hs_band_figures(band);
	size_t x = put(sheet, MARGIN, INK, hs_band_name(band, sheet->frame->input->replay));
	put(sheet, x, FAINT_INK, hs_format("  %s", figures));

	for (const struct hs_map_area *area = band->areas; area < band->areas + band->count;
	     area++, cell++) {
		for (uint64_t left = hs_area_pixels(area, pixels->pixel_bytes); left;
		     left--, cell++) {
			const struct hs_box box = { MARGIN + cell % columns * zoom,
				                    sheet->y + LINE + cell / columns * height, zoom,
				                    height };
			hs_canvas_fill(&sheet->canvas, box,
			               color_of(pixels, sheet->next_pixel++, area));
		}
	}
}

static void draw_legend(struct sheet *sheet)
{
	const struct {
		uint32_t color;
		const char *label;
	} keys[] = {
		{ LIVE, "live" },
		{ PINNED, "pinned" },
		{ UNRETURNED, "not returned" },
		{ ABSENT, "not resident" },
		{ hs_color_between(LIVE, ABSENT, 176), "untouched" },
	};
	size_t x = MARGIN;
	for (size_t i = 0; i < HS_COUNT_OF(keys); i++)
		x = put(sheet, put_swatch(sheet, x, keys[i].color), INK, hs_strdup(keys[i].label)) +
		    GAP;

	put(sheet, x + GAP, FAINT_INK,
	    hs_format("each is %s", HS_SIZE(sheet->frame->pixels->pixel_bytes)));
	sheet->y += LINE + GAP;
}

static void draw_account(struct sheet *sheet)
{
	const struct hs_rss_account *rss = &sheet->frame->map->rss;
	uint64_t bytes[HS_RSS_PARTS + 1];
	memcpy(bytes, rss->part_bytes, sizeof(rss->part_bytes));
	bytes[HS_RSS_PARTS] = (uint64_t)HS_MAX(rss->remainder_bytes, 0);
	double whole = 1, before = 0;
	for (size_t part = 0; part <= HS_RSS_PARTS; part++)
		whole += (double)bytes[part];

	put(sheet, MARGIN, INK,
	    hs_format("RSS: %s%s", rss->is_estimate ? "about " : "", HS_SIZE(rss->rss_bytes)));
	size_t bar_y = sheet->y + LINE, rows_y = bar_y + BAR_HEIGHT + GAP / 2;
	for (size_t part = 0; part <= HS_RSS_PARTS; part++) {
		size_t x = (size_t)(before / whole * WIDTH);
		before += (double)bytes[part];
		hs_canvas_fill(&sheet->canvas,
		               (struct hs_box){ MARGIN + x, bar_y, WIDTH - x, BAR_HEIGHT },
		               part_colors[part]);

		bool is_rest = part == HS_RSS_PARTS;
		sheet->y = rows_y + part % ACCOUNT_ROWS * LINE;
		x = put_swatch(sheet, MARGIN + part / ACCOUNT_ROWS * (WIDTH * 9 / 16),
		               part_colors[part]);
		x = put(sheet, x, INK,
		        hs_format("%9s ", is_rest && rss->remainder_bytes < 0
		                                  ? HS_SIZE_CHANGE(rss->remainder_bytes)
		                                  : HS_SIZE(bytes[part])));
		put(sheet, x, FAINT_INK,
		    hs_strdup(is_rest ? "not accounted for" : hs_rss_part_names[part].label));
	}
	sheet->y = rows_y + (size_t)ACCOUNT_ROWS * LINE + GAP;
}

static void draw_pinning(struct sheet *sheet)
{
	const struct hs_map_frame *frame = sheet->frame;
	if (!frame->map->knows_every_block)
		put(sheet, MARGIN, INK,
		    hs_strdup(
			    "The trace does not know every block: what looks free may be in use."));

	for (size_t i = 0; i < HS_MIN(frame->map->pinning.count, SITE_ROWS);
	     i++, sheet->y += LINE) {
		const struct hs_pinning_site *site = &frame->map->pinning.items[i];
		const struct hs_frame call = hs_allocating_frame(frame->input->stacks, site->stack);
		hs_auto_free char *place = hs_frame_place(&frame->input->style, &call);
		size_t x = put_swatch(sheet, MARGIN, PINNED);
		x = put(sheet, x, INK, hs_format("%9s ", HS_SIZE(site->pinned_bytes)));
		x = put(sheet, x, FAINT_INK,
		        hs_format("pinned by %s from ", HS_SIZE(site->live_bytes)));
		x = put(sheet, x, INK, hs_frame_name(&frame->input->style, &call));
		put(sheet, x, FAINT_INK, hs_format(" %s", place ? place : ""));
	}
}

bool hs_write_map_png(FILE *file, const struct hs_map_frame *frame, const struct hs_bands *room,
                      struct hs_error *err)
{
	uint64_t pixel_bytes = frame->pixels->pixel_bytes;
	struct sheet sheet = { .frame = frame, .zoom = MOST_ZOOM, .y = MARGIN };
	while (sheet.zoom > 1 && bands_height(room, pixel_bytes, sheet.zoom, 0) > ZOOMED_HEIGHT)
		sheet.zoom /= 2;

	size_t height = 2 * MARGIN + (4 + ACCOUNT_ROWS + SITE_ROWS) * LINE + 3 * GAP + BAR_HEIGHT +
	                bands_height(room, pixel_bytes, sheet.zoom, LINE + GAP);
	/* Video encoders want even sizes. */
	sheet.canvas = hs_canvas_new(RIGHT + MARGIN, hs_align_up(height, 2), PAPER);

	put(&sheet, MARGIN, FAINT_INK, hs_command_text(frame->input->replay->process));
	sheet.y += LINE;
	put(&sheet, MARGIN, INK, hs_map_title(frame));
	sheet.y += LINE + GAP;

	const struct hs_bands bands = hs_bands_of(frame->map);
	for (size_t i = 0; i < HS_BANDS; i++) {
		if (bands.items[i].count)
			draw_band(&sheet, &bands.items[i], &room->items[i]);
		if (room->items[i].count)
			sheet.y +=
				LINE + band_height(&room->items[i], pixel_bytes, sheet.zoom) + GAP;
	}
	draw_legend(&sheet);
	draw_account(&sheet);
	draw_pinning(&sheet);

	bool is_written = hs_canvas_write_png(&sheet.canvas, file, err);
	hs_canvas_free(&sheet.canvas);
	return is_written;
}

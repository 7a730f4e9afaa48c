/* decoder/output/map/text.c: the map in a terminal. */
#include "decoder/output/map/map.h"
#include "decoder/output/text/ranking.h"

enum {
	LABEL_COLUMNS = 32,
	STACK_DEPTH = 5,
	STALE_US = 10 * 1000,
};

enum shade {
	SHADE_FULL,
	SHADE_PART,
	SHADE_PINNED,
	SHADE_UNRETURNED,
	SHADE_ABSENT,
	SHADE_UNTOUCHED,
	SHADES,
};

static const struct {
	const char *unicode;
	const char *ascii;
	enum hs_style style;
	const char *meaning;
} shades[] = {
	[SHADE_FULL] = { "█", "#", HS_STYLE_GOOD, "live" },
	[SHADE_PART] = { "▓", "+", HS_STYLE_GOOD, "part live" },
	[SHADE_PINNED] = { "▒", "x", HS_STYLE_BAD, "pinned" },
	[SHADE_UNRETURNED] = { "░", "-", HS_STYLE_WARNING, "not returned" },
	[SHADE_ABSENT] = { "·", ".", HS_STYLE_DIM, "not resident" },
	[SHADE_UNTOUCHED] = { "○", "o", HS_STYLE_DIM, "untouched" },
};

static enum shade shade_of(const struct hs_map_pixels *pixels, size_t index)
{
	if (pixels->free_kinds[index] == HS_FREE_ABSENT && pixels->values[index] == 0)
		return SHADE_UNTOUCHED;
	if (pixels->values[index] < 192)
		return pixels->values[index] < 64 ? SHADE_FULL : SHADE_PART;
	return SHADE_PINNED + pixels->free_kinds[index];
}

static void print_shade(const struct hs_printer *out, enum shade shade, size_t count)
{
	const char *glyph = out->unicode ? shades[shade].unicode : shades[shade].ascii;
	size_t length = strlen(glyph);
	hs_auto_free char *run = hs_alloc(count * length + 1, 1);
	for (size_t i = 0; i < count * length; i++)
		run[i] = glyph[i % length];
	hs_print_styled(out, shades[shade].style, "%s", run);
}

size_t hs_map_columns(const struct hs_printer *out)
{
	return hs_align_down(HS_MIN(out->width - 2, 128), 16);
}

static void print_rows(const struct hs_printer *out, const struct hs_map_pixels *pixels,
                       size_t index, size_t end)
{
	while (index < end) {
		size_t row_end = HS_MIN(end, index + hs_map_columns(out));
		hs_print(out, "  ");
		while (index < row_end) {
			size_t first = index;
			while (index < row_end &&
			       shade_of(pixels, index) == shade_of(pixels, first))
				index++;
			print_shade(out, shade_of(pixels, first), index - first);
		}
		hs_print(out, "\n");
	}
}

char *hs_map_title(const struct hs_map_frame *frame)
{
	const struct hs_map *map = frame->map;
	hs_auto_free char *phase = frame->phase ? hs_format(", in phase '%s'", frame->phase) : NULL;
	return hs_format("At %s%s: %s live, RSS %s%s", HS_DURATION(map->at.time_us),
	                 phase ? phase : "", HS_SIZE(map->live_bytes),
	                 map->rss.is_estimate ? "about " : "", HS_SIZE(map->rss.rss_bytes));
}

void hs_print_map_picture(const struct hs_printer *out, const struct hs_map_frame *frame)
{
	const struct hs_bands bands = hs_bands_of(frame->map);
	hs_auto_free char *title = hs_map_title(frame);
	size_t index = 0;

	hs_print_heading(out, "%s", title);
	if (!frame->map->areas.count)
		hs_print(out, "  The process has no heap.\n");
	for (const struct hs_band *band = bands.items; band < bands.items + HS_BANDS; band++) {
		if (!band->count)
			continue;
		hs_auto_free char *name = hs_band_name(band, frame->input->replay);
		hs_auto_free char *figures = hs_band_figures(band);
		hs_print_styled(out, HS_STYLE_NAME, "  %s", name);
		hs_print(out, ", %s\n", figures);

		size_t first = index;
		for (size_t i = 0; i < band->count; i++)
			index += hs_area_pixels(&band->areas[i], frame->pixels->pixel_bytes);
		print_rows(out, frame->pixels, first, index);
	}
}

void hs_print_map_legend(const struct hs_printer *out, const struct hs_map_frame *frame)
{
	if (!frame->map->areas.count)
		return;
	hs_print(out, "\n");
	size_t used = 0;
	for (enum shade shade = 0; shade < SHADES; shade++) {
		if (used + strlen(shades[shade].meaning) + 4 > out->width)
			used = hs_print(out, "\n");
		hs_print(out, "  ");
		print_shade(out, shade, 1);
		used += 3 + hs_print(out, " %s", shades[shade].meaning);
	}
	hs_print_styled(out, HS_STYLE_DIM,
	                used + 24 > out->width ? "\n  (each is %s)" : "  (each is %s)",
	                HS_SIZE(frame->pixels->pixel_bytes));
	hs_print(out, "\n");
}

static void print_part(const struct hs_printer *out, const char *label, int64_t bytes,
                       uint64_t whole)
{
	uint64_t magnitude = bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes;
	size_t used = hs_print_styled(out, HS_STYLE_FIGURE, "  %9s",
	                              bytes < 0 ? HS_SIZE_CHANGE(bytes) : HS_SIZE(magnitude));
	used += hs_print(out, " %5s  ", bytes > 0 ? HS_PERCENT(magnitude, whole) : "");

	bool has_bar =
		bytes > 0 && magnitude >= whole / 100 && out->width >= used + LABEL_COLUMNS + 12;
	hs_print(out, "%-*s", has_bar ? LABEL_COLUMNS + 1 : 0, label);
	if (has_bar)
		hs_print_bar(out, HS_MIN(magnitude, whole), whole,
		             HS_MIN(out->width - used - LABEL_COLUMNS - 2, 40));
	hs_print(out, "\n");
}

static void print_remark(const struct hs_printer *out, char *remark)
{
	hs_print(out, "  ");
	hs_print_wrapped(out, 2, remark);
	free(remark);
}

static void print_remarks(const struct hs_printer *out, const struct hs_map *map)
{
	const struct hs_rss_account *rss = &map->rss;
	if (!map->knows_every_block && rss->knows_free_space)
		print_remark(out, hs_strdup("The heap's parts are estimated from the sample."));
	if (rss->arena_bytes > rss->rss_bytes / 100)
		print_remark(out, hs_format("Of the free space, %s lies in %s for threads.",
		                            HS_SIZE(rss->arena_bytes),
		                            HS_COUNTED(rss->arena_count, "arena")));
	if (rss->file_bytes > rss->rss_bytes / 100)
		print_remark(out, hs_format("Of the mappings, %s is of files, which the kernel can "
		                            "drop when it needs room.",
		                            HS_SIZE(rss->file_bytes)));
	if (!rss->knows_free_space)
		print_remark(out, hs_strdup("The trace does not know every block, so what looks "
		                            "free may be in use, and is left in the remainder."));
	if (rss->is_estimate && rss->has_sample)
		print_remark(out,
		             hs_format("RSS was last sampled at %s, as %s. Pages used since then "
		                       "are taken to be resident. At a mark it is measured.",
		                       HS_DURATION(rss->sample_time_us),
		                       HS_SIZE(rss->sample_rss_bytes)));
	else if (rss->has_sample && map->at.time_us > rss->sample_time_us + STALE_US)
		print_remark(out,
		             hs_format("RSS was sampled at %s.", HS_DURATION(rss->sample_time_us)));
	if (!rss->has_pages && !rss->is_estimate)
		print_remark(out, hs_strdup("The trace does not say which pages are resident here, "
		                            "so those that blocks have used are taken to be."));

	uint64_t absent = map->live_bytes - HS_MIN(rss->part_bytes[HS_RSS_LIVE], map->live_bytes);
	if (absent > map->live_bytes / 20 && absent > rss->rss_bytes / 100)
		print_remark(out,
		             hs_format("Another %s of live blocks is not resident: it was never "
		                       "written to, or is swapped out.",
		                       HS_SIZE(absent)));
}

static void print_advice(const struct hs_printer *out, const struct hs_map *map)
{
	if (map->advice.count)
		hs_print_heading(out, map->advice.count > 1 ? "Any one of these would help"
		                                            : "What would help");
	hs_vector_for_each(advice, &map->advice) {
		hs_auto_free char *line = hs_format("%s saves about %s. %s", advice->setting,
		                                    HS_SIZE(advice->saved_bytes), advice->reason);
		hs_print_wrapped(out, hs_print(out, "  - "), line);
	}
}

static void print_pinning(const struct hs_printer *out, const struct hs_map_frame *frame)
{
	const struct hs_map *map = frame->map;
	struct hs_stack_style style = frame->input->style;
	style.depth = style.depth ? style.depth : STACK_DEPTH;
	if (!map->pinning.count)
		return;

	hs_print_heading(out, "Stacks that pin the most");
	hs_print_styled(out, HS_STYLE_DIM, "  %9s %9s %9s", "pinned", "live", "blocks");
	hs_print(out, "\n");
	size_t shown = HS_MIN(map->pinning.count, frame->most_sites);
	for (const struct hs_pinning_site *site = map->pinning.items;
	     site < map->pinning.items + shown; site++) {
		size_t used =
			hs_print_styled(out, HS_STYLE_FIGURE, "  %9s", HS_SIZE(site->pinned_bytes));
		used += hs_print(out, " %9s %9s  ", HS_SIZE(site->live_bytes),
		                 HS_COUNT(site->live_blocks));
		hs_print_callers(out, &style, &site->shares, used);
	}

	uint64_t rest = 0;
	for (size_t i = shown; i < map->pinning.count; i++)
		rest += map->pinning.items[i].pinned_bytes;
	if (rest) {
		hs_print_styled(out, HS_STYLE_DIM, "  %9s %19s  in %s (--top 0 shows all)",
		                HS_SIZE(rest), "",
		                hs_more_rows_text(&style, map->pinning.count - shown).text);
		hs_print(out, "\n");
	}
}

void hs_print_map_account(const struct hs_printer *out, const struct hs_map_frame *frame)
{
	const struct hs_rss_account *rss = &frame->map->rss;
	hs_print_heading(out, "RSS: %s%s", rss->is_estimate ? "about " : "",
	                 HS_SIZE(rss->rss_bytes));
	for (size_t part = 0; part < HS_RSS_PARTS; part++) {
		if (rss->part_bytes[part] || part == HS_RSS_LIVE)
			print_part(out, hs_rss_part_names[part].label,
			           (int64_t)rss->part_bytes[part], rss->rss_bytes);
	}
	print_part(out, "not accounted for", rss->remainder_bytes, rss->rss_bytes);
	print_remarks(out, frame->map);
	print_advice(out, frame->map);
	print_pinning(out, frame);
}

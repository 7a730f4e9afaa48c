#include "decoder/output/map/bands.h"

#include "decoder/base/units.h"

static size_t index_of(const struct hs_map_area *area)
{
	if (area->kind == HS_AREA_MAIN_HEAP)
		return 0;
	if (area->kind == HS_AREA_THREAD_ARENA)
		return HS_MIN(area->id, HS_MOST_ARENA_BANDS + 1);
	return HS_MOST_ARENA_BANDS + 1 + area->kind - HS_AREA_THREAD_ARENA;
}

struct hs_bands hs_bands_of(const struct hs_map *map)
{
	struct hs_bands bands = { 0 };
	hs_vector_for_each(area, &map->areas) {
		struct hs_band *band = &bands.items[index_of(area)];
		if (!band->count++)
			band->areas = area;
		band->bytes += area->end - area->start;
		band->live_bytes += area->live_bytes;
		band->resident_bytes += area->resident_bytes;
	}
	bands.items[HS_BANDS - 1].hidden_bytes = map->hidden_bytes;
	return bands;
}

void hs_bands_widen(struct hs_bands *bands, const struct hs_bands *other)
{
	for (size_t i = 0; i < HS_BANDS; i++) {
		bands->items[i].count = HS_MAX(bands->items[i].count, other->items[i].count);
		bands->items[i].bytes = HS_MAX(bands->items[i].bytes, other->items[i].bytes);
	}
}

char *hs_band_name(const struct hs_band *band, const struct hs_replay *replay)
{
	const struct hs_map_area *first = band->areas;
	const struct hs_area_name name = hs_area_name(replay, first);
	bool is_arena = first->kind == HS_AREA_THREAD_ARENA;

	if (band->hidden_bytes)
		return hs_strdup("program mappings");
	if (band->count == 1 || first->kind == HS_AREA_MAIN_HEAP ||
	    (is_arena && first->id <= HS_MOST_ARENA_BANDS))
		return hs_strdup(name.text);
	return hs_strdup(HS_COUNTED(band->count, is_arena ? "more thread arena" : name.text));
}

char *hs_band_figures(const struct hs_band *band)
{
	if (band->hidden_bytes)
		return hs_format("%s: %s resident, %s not drawn",
		                 HS_SIZE(band->bytes + band->hidden_bytes),
		                 HS_SIZE(band->resident_bytes), HS_SIZE(band->hidden_bytes));
	if (band->areas->kind == HS_AREA_MAPPING)
		return hs_format("%s: %s resident", HS_SIZE(band->bytes),
		                 HS_SIZE(band->resident_bytes));
	return hs_format("%s: %s live, %s resident", HS_SIZE(band->bytes),
	                 HS_SIZE(band->live_bytes), HS_SIZE(band->resident_bytes));
}

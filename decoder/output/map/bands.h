/* decoder/output/map/bands.h: a map's areas, grouped under the labels of a picture. */
#pragma once

#include "decoder/analysis/map/map.h"

enum {
	HS_MOST_ARENA_BANDS = 32, /* Further arenas share one. */
	HS_BANDS = HS_MOST_ARENA_BANDS + 5,
};

/* Areas that follow each other in the map. */
struct hs_band {
	const struct hs_map_area *areas;
	size_t count; /* 0: the map has no such band. */
	uint64_t bytes;
	uint64_t live_bytes;
	uint64_t resident_bytes;
	uint64_t hidden_bytes;
};

/* A band has the same index in every map, so that the frames of a series line up. */
struct hs_bands {
	struct hs_band items[HS_BANDS];
};

struct hs_bands hs_bands_of(const struct hs_map *map);

/* Raises each band's count and bytes to those of `other`, where they are greater. */
void hs_bands_widen(struct hs_bands *bands, const struct hs_bands *other);

/* The caller frees these. */

/* "main heap", "12 large blocks". */
char *hs_band_name(const struct hs_band *band, const struct hs_replay *replay);
/* "20.1 MiB: 80.0 KiB live, 20.0 MiB resident" */
char *hs_band_figures(const struct hs_band *band);

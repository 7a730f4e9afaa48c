/* decoder/analysis/map/pixels.h: a map as a picture. */
#pragma once

#include "decoder/analysis/map/contents.h"

/* What most of a pixel's free bytes are. A full one is HS_FREE_ABSENT if none of it is resident. */
enum hs_free_kind {
	HS_FREE_PINNED,
	HS_FREE_UNRETURNED,
	HS_FREE_ABSENT, /* Not resident: returned, or never touched. */
};

#define HS_NO_OWNER UINT32_MAX

/* The areas' pixels, end to end in the map's order. Each area has hs_area_pixels() of them. */
struct hs_map_pixels {
	uint64_t pixel_bytes;
	size_t count;
	uint8_t *values;     /* 0 all allocated, 255 all free; neither unless it is all. */
	uint8_t *free_kinds; /* enum hs_free_kind */
	uint32_t *owners;    /* The stack with the most bytes there, or HS_NO_OWNER. */
};

/* Pixels count from the area's start. The last one may stand for fewer bytes. */
static inline uint64_t hs_area_pixels(const struct hs_map_area *area, uint64_t pixel_bytes)
{
	return (area->end - area->start - 1) / pixel_bytes + 1;
}

/*
 * Doubles `pixel_bytes`, a power of two, until the map has at most `most_pixels`, not counting the
 * last pixel of each area.
 */
uint64_t hs_map_fitting_pixel(const struct hs_map *map, uint64_t pixel_bytes, uint64_t most_pixels);

/* `pixel_bytes` is no finer than hs_map_fitting_pixel() allows for what memory can hold. */
struct hs_map_pixels hs_map_draw(const struct hs_map *map, uint64_t pixel_bytes);
void hs_map_pixels_free(struct hs_map_pixels *pixels);

#define hs_auto_pixels __attribute__((cleanup(hs_map_pixels_free)))

/* decoder/output/map/map.h: one frame of the map, in each of its forms. */
#pragma once

#include "decoder/analysis/phases.h"
#include "decoder/output/json/json.h"
#include "decoder/output/map/bands.h"
#include "decoder/output/text/stack.h"
#include "decoder/query/input.h"

struct hs_map_frame {
	const struct hs_map *map;
	const struct hs_map_pixels *pixels;
	const struct hs_input *input;
	const char *phase; /* NULL before the first mark. */
	size_t most_sites;
};

/* "At 2.50 s, in phase 'load': 80.0 KiB live, RSS 22.1 MiB". The caller frees it. */
char *hs_map_title(const struct hs_map_frame *frame);

/* How many pixels go in a line of the terminal. */
size_t hs_map_columns(const struct hs_printer *out);

void hs_print_map_picture(const struct hs_printer *out, const struct hs_map_frame *frame);
void hs_print_map_legend(const struct hs_printer *out, const struct hs_map_frame *frame);
/* The RSS account, and the stacks that pin the most. */
void hs_print_map_account(const struct hs_printer *out, const struct hs_map_frame *frame);

void hs_json_advice(struct hs_json *json, const struct hs_map *map);
void hs_json_map_members(struct hs_json *json, const struct hs_map_frame *frame);

/* `room` is the largest that each band gets in the series, so that all its pictures are alike. */
bool hs_write_map_png(FILE *file, const struct hs_map_frame *frame, const struct hs_bands *room,
                      struct hs_error *err);
void hs_write_map_pgm(FILE *file, const struct hs_map_frame *frame);

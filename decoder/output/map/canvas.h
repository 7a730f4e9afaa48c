/* decoder/output/map/canvas.h: a picture to draw rectangles and text on. */
#pragma once

#include <stdio.h>

#include "decoder/base/error.h"

enum {
	HS_LETTER_WIDTH = 12, /* With the space after it. */
	HS_LETTER_HEIGHT = 14 /* Of a capital. */
};

struct hs_canvas {
	size_t width;
	size_t height;
	uint8_t *rgb;
};

struct hs_box {
	size_t x, y, width, height;
};

/* Colours are 0xRRGGBB. What falls outside the canvas is cut off. */
struct hs_canvas hs_canvas_new(size_t width, size_t height, uint32_t color);
void hs_canvas_fill(struct hs_canvas *canvas, struct hs_box box, uint32_t color);
/* Returns where the text ends. One that would pass `right` ends in dots. */
size_t hs_canvas_text(struct hs_canvas *canvas, size_t x, size_t y, size_t right, uint32_t color,
                      const char *text);

/* Write errors stay in the FILE. */
bool hs_canvas_write_png(const struct hs_canvas *canvas, FILE *file, struct hs_error *err);
void hs_canvas_free(struct hs_canvas *canvas);

/* From `from` at 0 to `to` at 255. */
uint32_t hs_color_between(uint32_t from, uint32_t to, uint8_t part);

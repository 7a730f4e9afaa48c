#include "decoder/output/map/canvas.h"

#include <png.h>
#include <string.h>

#include "decoder/base/memory.h"
#include "decoder/output/map/font.h"

enum {
	DOT = HS_LETTER_WIDTH / (HS_GLYPH_WIDTH + 1)
};

struct hs_canvas hs_canvas_new(size_t width, size_t height, uint32_t color)
{
	struct hs_canvas canvas = { width, height, hs_alloc(width * height, 3) };
	hs_canvas_fill(&canvas, (struct hs_box){ 0, 0, width, height }, color);
	return canvas;
}

void hs_canvas_fill(struct hs_canvas *canvas, struct hs_box box, uint32_t color)
{
	const uint8_t rgb[] = { (uint8_t)(color >> 16), (uint8_t)(color >> 8), (uint8_t)color };
	for (size_t y = box.y; y < HS_MIN(box.y + box.height, canvas->height); y++) {
		for (size_t x = box.x; x < HS_MIN(box.x + box.width, canvas->width); x++)
			memcpy(&canvas->rgb[(y * canvas->width + x) * 3], rgb, 3);
	}
}

static void draw_letter(struct hs_canvas *canvas, size_t left, size_t top, uint32_t color,
                        char letter)
{
	for (unsigned y = 0; y < HS_GLYPH_HEIGHT; y++) {
		for (unsigned x = 0; x < HS_GLYPH_WIDTH; x++) {
			const struct hs_box dot = { left + (size_t)x * DOT, top + (size_t)y * DOT,
				                    DOT, DOT };
			if (hs_glyph_has_dot(letter, x, y))
				hs_canvas_fill(canvas, dot, color);
		}
	}
}

size_t hs_canvas_text(struct hs_canvas *canvas, size_t x, size_t y, size_t right, uint32_t color,
                      const char *text)
{
	size_t room = right > x ? (right - x) / HS_LETTER_WIDTH : 0;
	size_t length = strlen(text);
	for (size_t i = 0; i < HS_MIN(length, room); i++, x += HS_LETTER_WIDTH)
		draw_letter(canvas, x, y, color,
		            length > room && i + 3 >= room ? (char)'.' : text[i]);
	return x;
}

bool hs_canvas_write_png(const struct hs_canvas *canvas, FILE *file, struct hs_error *err)
{
	png_image image = { .version = PNG_IMAGE_VERSION,
		            .width = (png_uint_32)canvas->width,
		            .height = (png_uint_32)canvas->height,
		            .format = PNG_FORMAT_RGB };
	return png_image_write_to_stdio(&image, file, false, canvas->rgb, 0, NULL) ||
	       ferror(file) || hs_fail(err, "cannot make the PNG: %s", image.message);
}

void hs_canvas_free(struct hs_canvas *canvas)
{
	free(canvas->rgb);
	canvas->rgb = NULL;
}

uint32_t hs_color_between(uint32_t from, uint32_t to, uint8_t part)
{
	uint32_t color = 0;
	for (unsigned shift = 0; shift < 24; shift += 8)
		color |= ((from >> shift & 255) * (255 - part) + (to >> shift & 255) * part) / 255
		         << shift;
	return color;
}

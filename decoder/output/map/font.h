/* decoder/output/map/font.h: a small bitmap font for the labels of pictures. */
#pragma once

#include "common/base.h"

enum {
	HS_GLYPH_WIDTH = 5,
	HS_GLYPH_HEIGHT = 9, /* The last two rows lie below the baseline. */
};

/* From the top left. What is not printable ASCII looks like a question mark. */
bool hs_glyph_has_dot(char character, unsigned x, unsigned y);

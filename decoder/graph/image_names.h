/* decoder/graph/image_names.h: the stacks and strings that go into an image. */
#pragma once

#include "decoder/graph/image_format.h"
#include "decoder/graph/string_table.h"

/* All zeroes is empty. */
struct hs_image_names {
	struct hs_string_table strings;
	HS_VECTOR(struct hs_image_stack) stacks;
	HS_VECTOR(struct hs_image_frame) frames;
	HS_VECTOR(uint32_t) stored_by_stack;
	HS_VECTOR(struct hs_image_stack) stored_by_location;
};

/* Returns the stack's number in the image. */
uint32_t hs_image_names_add_stack(struct hs_image_names *table, struct hs_names *names,
                                  uint32_t stack);
void hs_image_names_free(struct hs_image_names *table);

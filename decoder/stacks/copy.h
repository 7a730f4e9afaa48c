/*
 * decoder/stacks/copy.h: copies stacks into another store, which then holds just those, named and
 * densely numbered. That is what a file needs, and it merges stacks by whatever is left of them.
 */
#pragma once

#include "decoder/stacks/trim.h"

/* Set the members down to `labels_cuts`, and leave the rest zero. */
struct hs_stack_copier {
	struct hs_stacks *from;
	struct hs_stacks *to;
	/* If not NULL, each frame becomes a location of its own, as this has changed it. */
	void (*rewrite)(const struct hs_stack_copier *copier, struct hs_frame *frame);
	const void *context;
	bool trims;       /* With `rewrite`: copy only what hs_frame_next_shown() gives. */
	bool labels_cuts; /* A cut or empty stack gets hs_stack_end_label() as its outermost frame.
	                   */

	HS_VECTOR(uint32_t) source_by_location; /* In `from`, of each that was added to `to`. */
	HS_VECTOR(uint32_t) copy_by_stack;
	HS_VECTOR(uint32_t) location_by_frame;
	HS_VECTOR(struct hs_copy_step) steps;
};

/* Copies the frames from the cursor outwards. New locations are added outermost first. */
uint32_t hs_stack_copy(struct hs_stack_copier *copier, struct hs_frame_cursor at);
/* Copies only the next frame, with the label as its caller. */
uint32_t hs_stack_copy_first(struct hs_stack_copier *copier, struct hs_frame_cursor at,
                             const char *label);
void hs_stack_copier_free(struct hs_stack_copier *copier);

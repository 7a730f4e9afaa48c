/* decoder/stacks/names.h: what a frame is called, wherever it is shown. */
#pragma once

#include "decoder/stacks/stacks.h"

/* How the user wants stacks to be shown. */
struct hs_stack_style {
	struct hs_stacks *stacks;
	size_t depth; /* Frames to show. 0 leaves it to whoever prints. */
	bool full_names;
	bool shows_source;
	uint64_t recorded_unix_ns; /* A source file that is newer may not be what was compiled. */
};

/* hs_short_name() of the frame's function, kept by the store; NULL if it has none. */
const char *hs_frame_short_name(struct hs_stacks *stacks, const struct hs_frame *frame);

/* The caller frees these two. They are not escaped. */

/* The function, else "module+0xoffset". */
char *hs_frame_name(const struct hs_stack_style *style, const struct hs_frame *frame);
/* "file.c:12", else the module, else nothing. Without a line, "file.c". */
char *hs_frame_place(const struct hs_stack_style *style, const struct hs_frame *frame);

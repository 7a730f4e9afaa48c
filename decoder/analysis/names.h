/*
 * decoder/analysis/names.h: a replay's locations and stacks as named frames, resolved on demand.
 *
 *	struct hs_frame frame;
 *	struct hs_frame_cursor at = hs_frames_of(names, stack);
 *	while (hs_frame_next(names, &at, &frame))
 *		visit(&frame);
 */
#pragma once

#include "decoder/analysis/wrappers.h"
#include "decoder/base/string_pool.h"
#include "decoder/replay/replay.h"
#include "decoder/symbols/symbols.h"

enum {
	/* A stripped library's wrapper may reach malloc through this many unnamed helpers. */
	HS_MOST_UNNAMED_HELPERS = 2
};

/* What is not known is NULL or 0. Within a trace, equal strings are equal pointers. */
struct hs_frame {
	const char *function;
	const char *file;
	uint32_t line;
	bool inlined;       /* Into the next frame. */
	const char *module; /* Its path; NULL for generated code. */
	uint64_t offset;
};

/* Set the first three members, and leave the rest zero. */
struct hs_names {
	const struct hs_replay *replay;
	struct hs_symbols *symbols;
	struct hs_wrappers wrappers;

	HS_VECTOR(struct hs_symbol_module *) module_by_id;
	HS_VECTOR(struct hs_source_frames) frames_by_location;
	struct hs_hash_map short_name_by_function;
	struct hs_hash_map is_wrapper_by_function;
	struct hs_string_pool short_names;
};

void hs_names_free(struct hs_names *names);

/* Takes HS_NO_MODULE too. */
struct hs_symbol_module *hs_names_module(struct hs_names *names, uint32_t module);

/* A location has one frame, and before it one for each call that was inlined there. */
size_t hs_location_frame_count(struct hs_names *names, uint32_t location);
struct hs_frame hs_location_frame(struct hs_names *names, uint32_t location, size_t index);

/* hs_short_name() of the frame's function, kept by `names`; NULL if it has none. */
const char *hs_frame_short_name(struct hs_names *names, const struct hs_frame *frame);

bool hs_frame_is_wrapper(struct hs_names *names, const struct hs_frame *frame);

/* The next frame is number `index` of the innermost location of `stack`. */
struct hs_frame_cursor {
	uint32_t stack;
	uint32_t index;
};

/*
 * Starts at the innermost frame that is no wrapper. Stacks that differ only in their wrappers give
 * the same `stack`, so that is the key to merge them by.
 */
struct hs_frame_cursor hs_frames_of(struct hs_names *names, uint32_t stack);

/* Starts at the caller of the allocation function, wrapper or not. */
static inline struct hs_frame_cursor hs_all_frames_of(uint32_t stack)
{
	return (struct hs_frame_cursor){ .stack = stack };
}

/* Moves outwards. False after the last frame. */
bool hs_frame_next(struct hs_names *names, struct hs_frame_cursor *cursor, struct hs_frame *frame);

/* The first frame of hs_frames_of(); all zeroes for a stack without frames. */
struct hs_frame hs_allocating_frame(struct hs_names *names, uint32_t stack);

/* Of the frames at a location, the innermost that is no wrapper; else the last. */
struct hs_frame hs_calling_frame(struct hs_names *names, uint32_t location);

/* The outermost wrapper that hs_frames_of() skips; all zeroes if it skips none. */
struct hs_frame hs_skipped_frame(struct hs_names *names, uint32_t stack);

/* preload/stack/merge.h: putting an interpreter's frames where they belong among native ones. */
#pragma once

#include "preload/interpreters/interpreters.h"
#include "preload/stack/cached_stack.h"

struct hs_merge_request {
	const struct hs_interpreter *interpreter; /* May be NULL if there are no frames. */
	const struct hs_cached_stack *native;
	const uint64_t *origin; /* Of its offsets. It has no link. */
	const struct hs_script_frame *frames;
	size_t frame_count;
	unsigned max_depth; /* Of each of the two kinds of frame. */
};

/*
 * Each of the interpreter's frames goes just inside the native frame that runs it. Fills in all of
 * `merged` but its slot, with words of the kind HS_WORD_MERGED.
 */
void hs_merge_frames(const struct hs_merge_request *request, struct hs_cached_stack *merged);

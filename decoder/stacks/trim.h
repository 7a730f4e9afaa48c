/*
 * decoder/stacks/trim.h: the frames that say nothing of a program: wrappers at the inner end of a
 * stack, glue within it, and the way into main() or a thread at the outer end.
 */
#pragma once

#include "decoder/stacks/names.h"

/* Starts at the innermost frame that is no wrapper. */
struct hs_frame_cursor hs_frames_of(struct hs_stacks *stacks, uint32_t stack);
/* Equal for stacks that differ only in wrappers and an interpreter's own frames: one site. */
uint64_t hs_site_key(struct hs_stacks *stacks, uint32_t stack);

/* The first frame of hs_frames_of(); all zeroes for a stack without frames. */
struct hs_frame hs_allocating_frame(struct hs_stacks *stacks, uint32_t stack);
/* Of the frames at a location, the innermost that is no wrapper; else the last. */
struct hs_frame hs_calling_frame(struct hs_stacks *stacks, uint32_t location);
/*
 * The outermost wrapper that hs_frames_of() skips, or else the function of an extension that
 * allocates for the script. All zeroes if there is neither.
 */
struct hs_frame hs_skipped_frame(struct hs_stacks *stacks, uint32_t stack);

bool hs_frame_is_main(const struct hs_frame *frame);

/*
 * For a cursor that has just come from the stack `left`. Moves it past an interpreter's own frames,
 * if the common wrappers are skipped. Those that allocate for no script are left.
 */
void hs_fold_interpreter(struct hs_stacks *stacks, uint32_t left, struct hs_frame_cursor *cursor);
/* hs_frame_next(), and then that. */
bool hs_frame_next_folded(struct hs_stacks *stacks, struct hs_frame_cursor *cursor,
                          struct hs_frame *frame);

/*
 * As hs_frame_next_folded(), but passes over glue, and ends at main() or a thread's function as if
 * the stack did. Sets `shown` to the frame that it has passed, or else to the root.
 */
bool hs_frame_next_shown(struct hs_stacks *stacks, struct hs_frame_cursor *cursor,
                         struct hs_frame_cursor *shown);

/* Says that the stack's wrappers will be looked for, which takes its innermost frame's name. */
void hs_wrappers_read_ahead(struct hs_stacks *stacks, uint32_t stack);

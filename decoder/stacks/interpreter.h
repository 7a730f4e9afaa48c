/* decoder/stacks/interpreter.h: the frames of an interpreter that only serve to run a script. */
#pragma once

#include "decoder/stacks/stacks.h"

/*
 * Whether the innermost location of the stack is the interpreter's own: its native code, or the
 * part of it that is written in its language. This reads no DWARF where a module's name tells.
 */
bool hs_stack_is_interpreters(struct hs_stacks *stacks, uint32_t stack);

/*
 * Moves outwards to the frame that a row is charged to: the innermost line of a script or, if the
 * wrappers keep native frames, any frame that is not the interpreter's own. It stays where it is in
 * a stack without a script.
 */
void hs_skip_to_script(struct hs_stacks *stacks, struct hs_frame_cursor *cursor);

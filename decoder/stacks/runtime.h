/* decoder/stacks/runtime.h: the blocks that the C and C++ runtimes keep for themselves. */
#pragma once

#include "decoder/stacks/names.h"

/* What the stack allocates, such as "stdio buffer", if it is one of those; otherwise NULL. */
const char *hs_runtime_label(struct hs_stacks *stacks, uint32_t stack);

/* The stack from the frame that called into the runtime on. */
uint32_t hs_runtime_caller(const struct hs_stacks *stacks, uint32_t stack);

/* Is the next frame, and so each one outside it, only the way into main() or a thread? */
bool hs_is_at_startup(struct hs_stacks *stacks, struct hs_frame_cursor cursor);

/* Does it only pass a call on, as std::function does? */
bool hs_frame_is_glue(struct hs_stacks *stacks, const struct hs_frame *frame);

bool hs_module_is_libc(const char *path);

/* Is its innermost frame in the dynamic loader? */
bool hs_stack_is_loaders(const struct hs_stacks *stacks, uint32_t stack);

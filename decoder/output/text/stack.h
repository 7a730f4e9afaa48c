/* decoder/output/text/stack.h: frames and stacks for people. */
#pragma once

#include "decoder/base/units.h"
#include "decoder/output/text/printer.h"
#include "decoder/profile/call_tree.h"

/* Name and place in what is left of a line that has `used` columns. Returns its new length. */
size_t hs_print_frame(const struct hs_printer *out, const struct hs_stack_style *style,
                      const struct hs_frame *frame, enum hs_style name_style, size_t used);

/*
 * Ends the current line, which has `used` columns, with the allocating frame. Its callers follow on
 * lines of their own, below it. Wrappers are skipped, recursion is folded, and a cut is marked.
 */
void hs_print_stack(const struct hs_printer *out, const struct hs_stack_style *style,
                    uint32_t stack, size_t used);

/* A line that says what the stack allocates, if its blocks are the runtime's own. */
void hs_print_runtime_note(const struct hs_printer *out, struct hs_stacks *stacks, uint32_t stack,
                           size_t indent);

/* The parts of hs_print_stack(), for trees. None ends its line. */

/* The branch's frame, or what stands in for one at the end of a stack. */
size_t hs_print_branch(const struct hs_printer *out, const struct hs_stack_style *style,
                       const struct hs_branch *branch, enum hs_style name_style, size_t used);
/* The recursion that was folded before the branch. */
void hs_print_folded(const struct hs_printer *out, const struct hs_branch *branch);
/* The wrapper through which the stack allocates, if it has one and there is room. */
void hs_print_skipped(const struct hs_printer *out, const struct hs_stack_style *style,
                      uint32_t stack, size_t used);
/* The source line that belongs under the branch, for the caller to free; or NULL. */
char *hs_branch_source(const struct hs_stack_style *style, const struct hs_branch *branch);
/* Takes that line, and does end its own. */
void hs_print_source(const struct hs_printer *out, const char *source, size_t used);

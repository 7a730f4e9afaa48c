/* decoder/output/json/stack.h: frames and stacks as every JSON document has them. */
#pragma once

#include "decoder/output/json/json.h"
#include "decoder/stacks/group.h"
#include "decoder/stacks/trim.h"

void hs_json_frame(struct hs_json *json, const char *key, const struct hs_frame *frame);

/* The innermost frame of a location; null for HS_NO_LOCATION. */
void hs_json_location(struct hs_json *json, const char *key, struct hs_stacks *stacks,
                      uint32_t location);

/* An array of frames, innermost first. */
void hs_json_stack(struct hs_json *json, const char *key, struct hs_stacks *stacks, uint32_t stack);

/* The members "stack" and "cut", which is null, "depth" or "unwinding". */
void hs_json_stack_members(struct hs_json *json, struct hs_stacks *stacks, uint32_t stack);

/*
 * The same for a row. Where that is a function or a line, "stack" has only the allocating frame,
 * and "heaviest" is the stack that adds most.
 */
void hs_json_row_members(struct hs_json *json, struct hs_stacks *stacks, const hs_shares *shares);

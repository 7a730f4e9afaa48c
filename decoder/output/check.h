/* decoder/output/check.h: one trace's verdicts, for people and as JSON. */
#pragma once

#include "decoder/output/diff.h"
#include "decoder/output/graph/graph.h"
#include "decoder/query/check.h"

/* These two show `top` stacks for each budget that is not met. */
void hs_print_check(const struct hs_printer *out, struct hs_check *check,
                    const struct hs_stack_style *style, size_t top);
/* The members "passed", "problems" and "checks". */
void hs_json_check_members(struct hs_json *json, struct hs_check *check,
                           const struct hs_stack_style *style, size_t top);

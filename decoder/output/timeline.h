/* decoder/output/timeline.h: a finished timeline, for people and as JSON. */
#pragma once

#include "decoder/analysis/timeline.h"
#include "decoder/output/json/json.h"
#include "decoder/output/text/stack.h"
#include "decoder/query/input.h"

struct hs_timeline_view {
	const struct hs_input *input;
	enum hs_axis axis;
	size_t most_points; /* In JSON. */
	size_t most_phases;
	size_t height; /* Of the heap's chart, in lines. */
};

void hs_print_timeline(const struct hs_printer *out, const struct hs_timeline *timeline,
                       const struct hs_timeline_view *view);

/* The table of phases; nothing if there is no mark. Of too many, it shows those that hold most. */
void hs_print_phases(const struct hs_printer *out, const struct hs_phases *phases,
                     const struct hs_stack_style *style, size_t most);

/* The members "axis", "peak", "points" and those of hs_json_phases_members(). */
void hs_json_timeline_members(struct hs_json *json, const struct hs_timeline *timeline,
                              const struct hs_timeline_view *view);

/* The members "phases" and "dropped_marks". */
void hs_json_phases_members(struct hs_json *json, const struct hs_phases *phases,
                            struct hs_stacks *stacks);

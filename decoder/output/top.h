/* decoder/output/top.h: one frame of `top`, for people and as JSON. */
#pragma once

#include "decoder/analysis/watch.h"
#include "decoder/output/json/json.h"
#include "decoder/output/text/stack.h"
#include "decoder/query/input.h"

struct hs_top_view {
	const struct hs_input *input;
	const struct hs_watch *watch;
	size_t most_sites;
	size_t rows; /* Of the screen. The frame may be longer; 0 if there is none. */
};

void hs_print_top(const struct hs_printer *out, const struct hs_top_view *view);

/* A whole document. */
void hs_json_top(struct hs_json *json, const struct hs_top_view *view);

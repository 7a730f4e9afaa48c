/* decoder/cli/preamble.h: how an answer about one trace begins, once that has been played. */
#pragma once

#include "decoder/cli/input.h"

/* Where the playing stopped: --to, --at or the trace's end. */
struct hs_instant hs_input_trace_stop(const struct hs_input_trace *input);

/* The process, and whatever narrows or blurs the figures: a range, filters, sampling, a pause. */
void hs_print_preamble(const struct hs_input_trace *input);

/* The members of hs_json_process_members(), and "paused", "duration_us", "from_us" and "to_us". */
void hs_json_preamble_members(const struct hs_input_trace *input);

/* Begins the command's document with those members, and returns its writer. */
struct hs_json *hs_json_begin_answer(const struct hs_input_trace *input);

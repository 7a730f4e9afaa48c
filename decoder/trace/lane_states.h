/* decoder/trace/lane_states.h: the part of a checkpoint that says where each lane stands. */
#pragma once

#include "decoder/trace/state.h"

/* The caller frees it. */
struct hs_byte_buffer hs_lane_states_write(const struct hs_trace *trace);

/* For a pass that has no lanes yet. False if it is malformed. */
bool hs_lane_states_read(struct hs_trace *trace, const struct hs_byte_buffer *part);

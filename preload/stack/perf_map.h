/*
 * preload/stack/perf_map.h: telling the trace how long V8's perf map is.
 *
 * V8 puts new code where dead code was, and the map has no times. But each line is written before
 * its code runs, so the map's length says which of them can have been meant.
 */
#pragma once

#include "preload/record/lane.h"

/*
 * Writes a note if the map has grown. With `is_for_each_stack`, the caller promises to call before
 * each stack that it takes. Call in a critical section, without HS_LOCK_MODULES.
 */
void hs_perf_map_follow(struct hs_lane_writer *lane, bool is_for_each_stack);

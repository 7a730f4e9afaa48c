/*
 * preload/process/areas.h: the address space's areas, and which of their pages are resident.
 *
 * A survey reads both from /proc and writes what has changed since the one before. Call these
 * in a critical section.
 */
#pragma once

#include "preload/record/lane.h"

/*
 * For a new trace: forgets what was written to the last one. No other thread may be in the tracer.
 */
void hs_areas_start(void);

/* These two say whether they did anything. */

/* Begins a survey if one is due, or takes the one under way a few milliseconds further. */
bool hs_areas_survey_some(struct hs_lane_writer *lane, uint64_t rss_bytes);

/*
 * Makes a whole survey at once. Unless it is the last, it is skipped when such surveys have used up
 * their share of the run's time.
 */
bool hs_areas_survey_now(struct hs_lane_writer *lane, uint64_t rss_bytes, bool is_last);

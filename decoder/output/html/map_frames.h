/* decoder/output/html/map_frames.h: the heap map over a run, as sections of a page. */
#pragma once

#include "decoder/output/html/page.h"
#include "decoder/output/html/site_table.h"

/*
 * Plays the trace, which must be at its start, to `end`. Adds a section for each frame, one of
 * them at the peak, and "map", which lists them. Rewind the replay before playing it again.
 */
void hs_page_add_map(struct hs_page *page, struct hs_replay *replay, struct hs_filter *filter,
                     struct hs_site_table *sites, const struct hs_totals *totals,
                     struct hs_instant end);

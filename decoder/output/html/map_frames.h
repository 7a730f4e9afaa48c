/* decoder/output/html/map_frames.h: the heap map over a run, as sections of a page. */
#pragma once

#include "decoder/output/html/site_table.h"

void hs_page_write_map(struct hs_json *json, const struct hs_drawn_map *drawn,
                       const struct hs_replay *replay, struct hs_site_table *sites);
void hs_page_write_map_list(struct hs_json *json, const struct hs_overview *overview,
                            struct hs_instant peak);

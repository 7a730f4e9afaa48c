/* decoder/query/warnings.h: for the caveats that are faults: the details, and what to do. */
#pragma once

#include "decoder/graph/graph.h"
#include "decoder/profile/saved_report.h"

/* What the tracer knew that it could not see. */
void hs_warn_of_blind_spots(const struct hs_warner *warner, const struct hs_replay *replay);
/* Of a replay that has ended: a lacking end, a cut, damage, or a tracer that stopped. */
void hs_warn_of_ending(const struct hs_warner *warner, const struct hs_replay *replay);
void hs_warn_of_snapshot(const struct hs_warner *warner, const struct hs_graph *graph,
                         const char *path);
void hs_warn_of_saved_report(const struct hs_warner *warner, const struct hs_saved_report *report);

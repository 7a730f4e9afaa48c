/* decoder/cli/trace_warnings.h: telling the user what a trace does not hold. */
#pragma once

#include "decoder/replay/replay.h"

/* What the tracer knew that it could not see. */
void hs_warn_of_blind_spots(const struct hs_replay *replay);

/* Of a replay that has ended: a lacking end, a cut, damage, or a tracer that stopped. */
void hs_warn_of_ending(const struct hs_replay *replay);

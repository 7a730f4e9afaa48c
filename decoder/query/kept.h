/* decoder/query/kept.h: refuses the questions that need events which --keep has dropped. */
#pragma once

#include "decoder/query/moment.h"

/*
 * After hs_moments_find(), for the start and the end of a range. `by_thread` says that totals are
 * wanted of some threads only. Leaves `err` as it is unless it fails.
 */
bool hs_range_is_kept(const struct hs_replay *replay, const struct hs_sought_moment range[2],
                      bool by_thread, struct hs_error *err);

/* The caveat's sentences, for the caller to free; NULL without a replay, or if no event is gone. */
char *hs_dropped_events_text(const struct hs_replay *replay, bool is_filtered);

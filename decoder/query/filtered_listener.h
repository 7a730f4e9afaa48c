/* decoder/query/filtered_listener.h: stands between a replay and a listener, and applies a filter.
 */
#pragma once

#include "decoder/analysis/filter.h"

struct hs_filtered_listener;

/*
 * Adds `listener` to the replay, so that it hears only of the blocks and mappings whose allocating
 * stack and thread are kept; with `only_new`, also only of those that are allocated from now on.
 * A realloc of which just one half is kept becomes an `allocate` or a `free`. Other events pass.
 * Free it once the replay has dropped its listeners.
 */
struct hs_filtered_listener *hs_listen_filtered(struct hs_replay *replay, struct hs_filter *filter,
                                                bool only_new, struct hs_listener listener);
void hs_filtered_listener_free(struct hs_filtered_listener *filtered);

/* decoder/replay/inheritance.h: what a forked child inherited, for its packed trace to carry. */
#pragma once

#include "decoder/replay/state.h"

/*
 * Adds the INHERITED blocks and their flag. Call before the first event, with HS_INHERITS_KNOWN.
 * The replay's store must hold no other trace.
 */
void hs_replay_pack_inheritance(const struct hs_replay *replay, struct hs_packing *packing);

/* decoder/replay/checkpoint_reader.h: starting a player from a checkpoint. */
#pragma once

#include "decoder/replay/player.h"

/*
 * Starts on the trace, with all that its checkpoint says in the tables and totals. If that is
 * malformed, the tables stay empty and the trace ends as damaged.
 */
bool hs_player_resume(struct hs_player *player, struct hs_trace *trace,
                      const struct hs_byte_buffer *part);

/* Then tells the listeners of it all, as decoder/replay/past.h describes. */
void hs_player_announce(struct hs_player *player);

/* decoder/replay/checkpoint_writer.h: all that a replay needs to go on from where it stands. */
#pragma once

#include "decoder/replay/past.h"

/*
 * The heap's part of a checkpoint, for the caller to free. `past` has listened from the start, the
 * replay has `options.notes`, and it stands at an end that it can follow on from.
 */
struct hs_byte_buffer hs_replay_write_checkpoint(const struct hs_replay *replay,
                                                 struct hs_past *past);

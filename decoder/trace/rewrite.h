/* decoder/trace/rewrite.h: writing a trace anew, packed. Write errors stay in the FILE. */
#pragma once

#include "decoder/base/hash_map.h"
#include "decoder/trace/packing.h"
#include "decoder/trace/trace.h"

/*
 * Writes just the events that have been read from `trace`, which is rewindable, has been read to
 * its end, and is afterwards good only for closing. The flags for its ending are added here.
 * With HS_PACKED_SLIM, `inherited` has the addresses of the blocks that it inherited.
 */
bool hs_trace_rewrite(struct hs_trace *trace, const struct hs_packing *packing,
                      const struct hs_hash_map *inherited, FILE *file, struct hs_error *err);

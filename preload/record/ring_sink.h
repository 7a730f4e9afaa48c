/* preload/record/ring_sink.h: the file sink, for a trace that HEAPSCRIBE_KEEP bounds. */
#pragma once

#include "common/ring.h"
#include "common/sink.h"

/*
 * Takes over from hs_file_sink(), whose last block holds `ring`, mapped. Each write must be one
 * whole block, with the header as its first part. `written_bytes` is the size of the file.
 */
struct hs_sink *hs_ring_sink(struct hs_ring *ring);

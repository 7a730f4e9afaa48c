/* decoder/trace/trace.h: an open trace. decoder/replay/replay.h is the way to its events. */
#pragma once

#include "decoder/trace/block_reader.h"
#include "decoder/trace/ending.h"
#include "decoder/trace/packing.h"

struct hs_trace;

/*
 * Reads the file header and the PROCESS block and what packing put after it. "-" is standard input.
 * Returns NULL on failure, with a message that names the file.
 */
struct hs_trace *hs_trace_open(const char *path, struct hs_open_options options,
                               struct hs_error *err);
/* Takes NULL too. */
void hs_trace_close(struct hs_trace *trace);

/* What these return lives as long as the trace. Each text in a record is followed by a NUL. */
const char *hs_trace_path(const struct hs_trace *trace);
const struct hs_process_record *hs_trace_process(const struct hs_trace *trace);
const struct hs_packing *hs_trace_packing(const struct hs_trace *trace);

static inline void hs_cleanup_trace(struct hs_trace **trace)
{
	hs_trace_close(*trace);
}

#define hs_auto_trace __attribute__((cleanup(hs_cleanup_trace)))

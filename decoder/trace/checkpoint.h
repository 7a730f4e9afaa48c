/*
 * decoder/trace/checkpoint.h: a trace that starts in the middle of a run.
 *
 * A checkpoint has two parts. That of the lanes lets their records be decoded from there on, and is
 * dealt with here. That of the heap is the replay's: see decoder/replay/checkpoint_format.h.
 */
#pragma once

#include "common/ring.h"
#include "decoder/trace/trace.h"

/* Is that a regular file that has a ring? It reads three blocks. */
bool hs_trace_is_bounded(const char *path);

/*
 * Call before the first event of each pass. Gives the heap's part, for the caller to free. It is
 * empty if the trace has no checkpoint, or if that is damaged, which ends the trace.
 */
struct hs_byte_buffer hs_trace_take_checkpoint(struct hs_trace *trace);

/* For a heap's part that is malformed: the trace is damaged, and has no events. */
void hs_trace_refuse_checkpoint(struct hs_trace *trace);

/* After hs_trace_take_checkpoint(): does the trace start after an event with this stamp or more? */
bool hs_trace_starts_after(const struct hs_trace *trace, uint64_t stamp);

/* Likewise: the oldest start that a bounded trace has, whichever was taken. Otherwise NULL. */
const struct hs_checkpoint_label *hs_trace_oldest_start(const struct hs_trace *trace);

/*
 * For a trace that is followed: were its next events dropped before they had been read? It then
 * ends as running but goes no further, so open it again.
 */
bool hs_trace_was_overtaken(const struct hs_trace *trace);

/* The rest is for a bounded trace that is read in steps, and stands between two of them. */

struct hs_trace_standing {
	uint64_t log_position;
	uint64_t stamp;
	uint64_t buffer_bytes; /* Of its LIVE blocks. */
};

struct hs_trace_standing hs_trace_standing(const struct hs_trace *trace);

/* The blocks of a checkpoint with this part for the heap, for the caller to free. */
struct hs_byte_buffer hs_trace_make_checkpoint(const struct hs_trace *trace,
                                               const struct hs_byte_buffer *heap);

/* Appends CHECKPOINT blocks that hold only the heap's part, as a slim trace has them. */
void hs_put_heap_checkpoint(struct hs_byte_buffer *blocks, const struct hs_byte_buffer *heap,
                            const struct hs_compressor *compressor);

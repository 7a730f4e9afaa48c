/* decoder/trace/events.h: a trace's events, in order, a batch at a time. */
#pragma once

#include "decoder/trace/batch.h"
#include "decoder/trace/trace.h"

/* Fills the batch with one or more events. False at the end, which hs_trace_ending() describes. */
bool hs_trace_read(struct hs_trace *trace, struct hs_batch *batch);

const struct hs_ending *hs_trace_ending(const struct hs_trace *trace);

/* Ids keep their meaning until the trace is closed. */
const struct hs_pair_table *hs_trace_backtraces(const struct hs_trace *trace);

/* Sets who is given the blocks of unknown kinds, from within hs_trace_read(). */
void hs_trace_on_other_block(struct hs_trace *trace, hs_block_handler *handler, void *context);

/* Makes reading end before the first event whose stamp is `stamp` or more. */
void hs_trace_end_before(struct hs_trace *trace, uint64_t stamp);
/* After the end: did the trace hold all the events below that stamp? */
bool hs_trace_reached_its_limit(const struct hs_trace *trace);

/* Makes reading give nothing at such an event, until this is called with a greater stamp. */
void hs_trace_pause_before(struct hs_trace *trace, uint64_t stamp);
/* Is that why the last read gave nothing? */
bool hs_trace_is_paused(const struct hs_trace *trace);

/* See hs_replay_follow() and hs_replay_rewind(). */
bool hs_trace_follow(struct hs_trace *trace);
bool hs_trace_rewind(struct hs_trace *trace, struct hs_error *err);

void hs_trace_progress(const struct hs_trace *trace, uint64_t *read_bytes, uint64_t *total_bytes);

/*
 * preload/record/trace.h: the process's one trace, as a sequence of blocks.
 *
 * Call these in a critical section. The first failure stops the trace for good: it says why, in the
 * trace and on stderr, and every later call does nothing.
 */
#pragma once

#include "common/block.h"
#include "common/control.h"
#include "common/process_record.h"
#include "common/settings.h"
#include "preload/base/sys.h"
#include "preload/record/compressors.h"

/* Writes the first blocks. No other thread may be in the tracer. */
bool hs_trace_create(struct hs_sink *sink, struct hs_process_record *process,
                     const struct hs_settings *settings);

/* In a forked child: lets go of the parent's trace without touching it. */
void hs_trace_forget(void);

bool hs_trace_is_open(void);

/* Whether what is in a live buffer is in the trace already. */
bool hs_trace_is_mapped(void);

/* The size to which a keeper holds the file, or 0. */
uint64_t hs_trace_keep_bytes(void);

/* Whether a setting limits its size. */
bool hs_trace_is_limited(void);

/* NULL unless the trace is mapped. */
struct hs_control *hs_trace_control(void);

/* Compresses and appends a block of up to HS_COMPRESSED_PAYLOAD_BYTES; a larger one stays plain. */
bool hs_trace_append(struct hs_block_header label, const void *payload, size_t size);

/* `cause` completes "the trace stopped because"; `error` is an errno or 0. */
void hs_trace_stop(const char *cause, int error);

/* The caller of these holds HS_LOCK_TRACE. */

bool hs_trace_write_locked(const struct hs_block *block);
void hs_trace_write_end_locked(struct hs_end_record end);
/* After the END block of a detach: nothing more is written. */
void hs_trace_close_locked(void);
void hs_trace_stop_locked(const char *cause, int error);

/* Whether so many bytes can be added within the limits on the file's size. */
bool hs_trace_has_room_locked(size_t size);

/*
 * Memory for a live buffer, with `size` bytes after its head: a LIVE block where the trace is
 * mapped, private memory elsewhere. NULL once the trace has stopped.
 */
struct hs_live_buffer *hs_trace_add_buffer_locked(size_t size);

/* In a forked child: gives up such memory. With `keep_writable`, stray stores stay harmless. */
void hs_trace_drop_buffer(struct hs_live_buffer *buffer, size_t size, bool keep_writable);

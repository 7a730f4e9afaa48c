/* decoder/trace/events.h: a trace's events, in order, a batch at a time. */
#pragma once

#include "common/note.h"
#include "common/record.h"
#include "decoder/base/pair_table.h"
#include "decoder/trace/trace.h"

/*
 * A backtrace is a stack as it was recorded: the pair (outer backtrace, return address). The roots
 * are one for each enum hs_stack_end, and one whose children are the callers of frees.
 */
enum {
	HS_BACKTRACE_OF_CALLERS = 3,
	HS_BACKTRACE_ROOTS = 4,
};

enum hs_event_kind {
	HS_EVENT_ALLOCATE,   /* address, size, backtrace, function */
	HS_EVENT_FREE,       /* address, backtrace, function */
	HS_EVENT_REALLOCATE, /* old_address, address, size, backtrace, function */
	HS_EVENT_DETACH,     /* address */
	HS_EVENT_NOTE, /* The batch's `note`, with the backtrace and function that it names. */
	/* In slim traces: address. It is a part of the next event, unless `function` is 1. */
	HS_EVENT_UNSEEN_FREE,
	HS_EVENT_TIME, /* No event: those that follow happened at `time_us`. */
};

struct hs_event {
	uint64_t address;
	uint64_t size;
	union {
		uint64_t old_address;
		uint64_t time_us;
	};
	uint32_t backtrace;
	uint32_t lane;
	uint8_t kind;
	uint8_t function;
};

enum {
	HS_BATCH_EVENTS = 256
};

struct hs_batch {
	size_t count;
	struct hs_event events[HS_BATCH_EVENTS];

	/* A note ends its batch. Its texts point into `note_fields`. */
	bool has_note;
	struct hs_note note;
	size_t note_bytes;
	uint8_t note_fields[HS_NOTE_MAX_BYTES];
};

/* Ends the batch with this note. False if it is malformed. */
bool hs_batch_set_note(struct hs_batch *batch, uint64_t type, const void *fields, size_t size);

/* The note's event has a backtrace that is a stack. */
static inline bool hs_note_has_stack(const struct hs_note *note)
{
	return note->type == HS_NOTE_FAILED || note->type == HS_NOTE_POOL_ALLOC ||
	       (note->type == HS_NOTE_MAP && !(note->call.flags & HS_MAP_ALLOCATOR));
}

static inline bool hs_note_has_caller(const struct hs_note *note)
{
	return note->type == HS_NOTE_UNMAP || note->type == HS_NOTE_POOL_FREE;
}

/* Fills the batch with one or more events. False at the end, which hs_trace_ending() describes. */
bool hs_trace_read(struct hs_trace *trace, struct hs_batch *batch);

const struct hs_ending *hs_trace_ending(const struct hs_trace *trace);

/* Ids keep their meaning until the trace is closed. */
const struct hs_pair_table *hs_trace_backtraces(const struct hs_trace *trace);

/* Who is given the blocks of unknown kinds, from within hs_trace_read(). */
typedef void hs_block_handler(void *context, const struct hs_block_header *header,
                              const void *payload);
void hs_trace_on_other_block(struct hs_trace *trace, hs_block_handler *handler, void *context);

/* Makes reading end before the first event whose stamp is `stamp` or more. */
void hs_trace_end_before(struct hs_trace *trace, uint64_t stamp);
/* After the end: did the trace hold all the events below that stamp? */
bool hs_trace_reached_its_limit(const struct hs_trace *trace);

/* See hs_replay_follow() and hs_replay_rewind(). */
bool hs_trace_follow(struct hs_trace *trace);
bool hs_trace_rewind(struct hs_trace *trace, struct hs_error *err);

void hs_trace_progress(const struct hs_trace *trace, uint64_t *read_bytes, uint64_t *total_bytes);

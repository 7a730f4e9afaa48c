/* decoder/trace/batch.h: events as the reader hands them out. */
#pragma once

#include "common/note.h"
#include "common/record.h"
#include "decoder/base/pair_table.h"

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

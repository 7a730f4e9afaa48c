/*
 * preload/record/lane.h: the stream of events that one thread writes.
 *
 * An event is: hs_lane_reserve() if it is a long one, hs_lane_stamp(), hs_lane_begin(), its
 * records, and hs_lane_publish(). Only the lane's owner calls these. After the trace has stopped
 * they write to nowhere.
 *
 * A signal handler may jump out of an event, and its stamp is then never published. So that readers
 * need not wait for it, a watermark passes a stamp that held up the one before. If the event is
 * published after all, it is appended at once, before its hook returns and so before any event that
 * could depend on it.
 */
#pragma once

#include "common/block.h"
#include "common/note.h"
#include "common/record.h"
#include "preload/base/arch.h"
#include "preload/base/critical_section.h"
#include "preload/base/libc.h"

/* There is always this much room: for any event but its stack's frames and its notes. */
enum {
	HS_LANE_SLACK_BYTES = 256
};

struct hs_lane_writer {
	struct hs_writer out;
	uint8_t *limit; /* An event that ends here or beyond calls hs_lane_passed_limit(). */
	struct hs_live_buffer *buffer;
	uint64_t next_stamp; /* What the next stamp will be if no other lane takes one first. */
	/* While an event is between stamp and publication: no more than its stamp. Otherwise 0. */
	_Atomic uint64_t unpublished_stamp;
	uint64_t unwritten_us; /* Time that has passed since the last TIME record. */
	uint64_t tick;         /* When the time was last asked for. */
	struct hs_address_model addresses;

	uint8_t *end;
	uint64_t time_us;
	uint32_t id;
	uint64_t position;            /* Of the buffer's first byte in the stream. */
	struct hs_lane_buffer *owned; /* NULL while writing to nowhere. */
	uint32_t appended_bytes;      /* How much of the buffer is in EVENTS blocks already. */
	uint64_t stalled_stamp;       /* What `unpublished_stamp` was at the last watermark. */
	uint32_t stalled_watermarks;  /* How many it has held up. */
	/* The stamp is held across a call that may release memory, so passing it could mislead. */
	atomic_bool is_releasing;
	HS_IF_DEBUG(enum { HS_LANE_IDLE, HS_LANE_STAMPED, HS_LANE_BEGUN } state;)
	bool is_listed;
	struct hs_lane_writer *older;
	struct hs_tracer_stack *tracer_stack;
};

extern HS_HIDDEN struct hs_stamp_counter {
	_Alignas(128) _Atomic uint64_t next; /* Alone in its cache lines: every thread writes it. */
} hs_stamps;

/*
 * Starts a new stream in `lane`, which is zeroed but for its tracer stack, or was in use before;
 * what it has published stays in the trace. Call in a critical section.
 */
void hs_lane_open(struct hs_lane_writer *lane);

/*
 * In a forked child, before its own trace opens: lets go of the parent's buffers. `is_interrupted`
 * says that the fork came from a signal handler in the midst of an event, which will go on
 * writing to its buffer.
 */
void hs_lanes_forget(bool is_interrupted);

/* Appends what all lanes have published, for a trace that is not mapped. Needs HS_LOCK_TRACE. */
void hs_lanes_flush_locked(void);

/* Visits the memory of all live buffers. Call in a critical section. */
void hs_lanes_for_each_buffer(void (*visit)(struct hs_address_range range, void *context),
                              void *context);

/*
 * While on, each event of a trace that is not mapped is appended at once, because the process is
 * about to end and its buffers would be lost.
 */
void hs_lanes_write_through(bool on);

/*
 * For the owner of a lane whose event was left by a jump. Says whether the lane can go on; if not,
 * half an event has put it out of step with its reader, and it must be opened anew.
 */
bool hs_lane_recover(struct hs_lane_writer *lane);

/* The owner calls this when the epoch has changed. */
void hs_lane_refresh(struct hs_lane_writer *lane);

/* Makes sure of `size` bytes of room beyond the slack. Not in the midst of an event. */
void hs_lane_reserve(struct hs_lane_writer *lane, size_t size);

void hs_lane_passed_limit(struct hs_lane_writer *lane);

/* Moves the lane's time on, if a millisecond or more has passed. Returns the time now. */
uint64_t hs_lane_read_clock(struct hs_lane_writer *lane);

/* Take it before a block is released and after one is obtained: then the order is a true one. */
HS_INLINE uint64_t hs_lane_stamp(struct hs_lane_writer *lane)
{
	HS_ASSERT(lane->state == HS_LANE_IDLE && !lane->unpublished_stamp);
	atomic_store_explicit(&lane->unpublished_stamp, lane->next_stamp, memory_order_relaxed);
	HS_IF_DEBUG(atomic_signal_fence(memory_order_seq_cst); lane->state = HS_LANE_STAMPED);
	if (hs_likely(hs_is_single_threaded()))
		return hs_fetch_increment_alone(&hs_stamps.next);
	return atomic_fetch_add(&hs_stamps.next, 1);
}

/* Whether no event anywhere has been stamped since `stamp`. */
HS_INLINE bool hs_stamp_is_latest(uint64_t stamp)
{
	return atomic_load(&hs_stamps.next) == stamp + 1;
}

/* Starts the event that has `stamp`. `out` is a copy of the lane's writer, to live in registers. */
HS_INLINE void hs_lane_begin(struct hs_lane_writer *lane, struct hs_writer *out, uint64_t stamp)
{
	HS_ASSERT(lane->state == HS_LANE_STAMPED && stamp >= lane->next_stamp);
	HS_IF_DEBUG(lane->state = HS_LANE_BEGUN);
	if (hs_unlikely(stamp != lane->next_stamp))
		hs_put_head(out, HS_RECORD_SKIP, stamp - lane->next_stamp);
	lane->next_stamp = stamp + 1;

	if (hs_unlikely(lane->unwritten_us)) {
		hs_put_head(out, HS_RECORD_TIME, lane->unwritten_us);
		lane->unwritten_us = 0;
	}
}

/* Stamps an event and starts it. */
HS_INLINE struct hs_writer hs_lane_begin_now(struct hs_lane_writer *lane)
{
	uint64_t stamp = hs_lane_stamp(lane);
	struct hs_writer out = lane->out;
	hs_lane_begin(lane, &out, stamp);
	return out;
}

/* From here on, the events begun are in the trace however the process ends. */
HS_INLINE void hs_lane_publish(struct hs_lane_writer *lane, struct hs_writer out)
{
	struct hs_live_buffer *buffer = lane->buffer;
	uint64_t publication =
		hs_live_publication((uint32_t)(out.next - buffer->records), out.parity);

	HS_ASSERT(lane->state == HS_LANE_BEGUN && out.next + sizeof(uint64_t) <= lane->end);
	HS_IF_DEBUG(lane->state = HS_LANE_IDLE);
	lane->out = out;
	atomic_store_explicit(&buffer->published, publication, memory_order_release);
	atomic_store_explicit(&lane->unpublished_stamp, 0, memory_order_release);
	atomic_signal_fence(memory_order_seq_cst);
	if (hs_unlikely(out.next >= __atomic_load_n(&lane->limit, __ATOMIC_RELAXED)))
		hs_lane_passed_limit(lane);
}

/* Writes a NOTE record about a call. The slack has room for it. */
void hs_put_call_note(struct hs_writer *out, enum hs_note_type type, struct hs_call_note call);

/* The same, more quickly, for the note that threads write before each realloc. */
void hs_put_detach(struct hs_writer *out, uint64_t address);

/* A whole event that is only a note. */
void hs_lane_note(struct hs_lane_writer *lane, struct hs_note *note);

#include "preload/record/lane.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/wiped_on_fork.h"
#include "preload/record/clock.h"
#include "preload/record/trace.h"

enum {
	/* Most threads and most processes never fill a small buffer. */
	SMALL_BUFFER_BYTES = 16 * HS_KIB - sizeof(struct hs_live_buffer),
	LARGE_BUFFER_BYTES = 160 * HS_KIB - sizeof(struct hs_live_buffer),
	/* So much of the first lane stays plain in a small buffer: many processes end by then. */
	YOUNG_LANE_BYTES = 96 * HS_KIB,
	/* A busy lane asks for the time this often, as a tick may be several milliseconds long. */
	CLOCK_STRIDE_BYTES = 4 * HS_KIB,
	TIME_STEP_US = 1000,
	WATERMARK_STRIDE_BYTES = 4 * HS_MIB,
	/* Events that wait for a watermark cannot be summed up, and so take a bounded trace's room.
	 */
	WATERMARKS_PER_BOUNDED_TRACE = 32,
	COMPRESS_FROM_BYTES = 1024,
	/*
	 * How many watermarks an unpublished stamp may hold back while its lane `is_releasing`. At
	 * other times it may hold back one.
	 */
	RELEASING_WATERMARKS = 16,
};

struct hs_lane_buffer {
	struct hs_live_buffer *live; /* NULL: this entry is vacant. */
	size_t capacity;
	bool is_in_use;
	struct hs_lane_buffer *older;
};

struct hs_stamp_counter hs_stamps = { 1 };

/* Guarded by HS_LOCK_TRACE. */
static struct hs_lane_writer *newest_lane;
static struct hs_lane_buffer *newest_buffer;
static uint32_t lane_count;
static uint64_t bytes_since_watermark;

static atomic_bool writes_through;

static _Alignas(64) uint8_t discard_buffer[sizeof(struct hs_live_buffer) + LARGE_BUFFER_BYTES];

static size_t room_of(const struct hs_lane_writer *lane)
{
	return (size_t)(lane->end - lane->out.next);
}

void hs_lane_refresh(struct hs_lane_writer *lane)
{
	size_t room = room_of(lane) - HS_LANE_SLACK_BYTES;
	lane->limit = lane->out.next + (writes_through ? 0 : HS_MIN(room, CLOCK_STRIDE_BYTES));
}

/* Each store leaves the buffer in a state that a reader can trust. */
static void start_buffer(struct hs_lane_writer *lane, struct hs_lane_buffer *owned)
{
	struct hs_live_buffer *buffer =
		owned ? owned->live : (struct hs_live_buffer *)discard_buffer;
	uint64_t seed = hs_live_seed(lane->id, lane->position);

	buffer->published = 0;
	atomic_thread_fence(memory_order_release);
	buffer->lane = lane->id;
	buffer->position = lane->position;
	buffer->published = hs_live_publication(0, seed);

	lane->owned = owned;
	lane->buffer = buffer;
	lane->end = buffer->records + (owned ? owned->capacity : LARGE_BUFFER_BYTES);
	lane->appended_bytes = 0;
	lane->out = (struct hs_writer){ buffer->records, seed };
	hs_lane_refresh(lane);
}

static struct hs_lane_buffer *take_buffer(size_t capacity)
{
	struct hs_lane_buffer *vacant = NULL;
	for (struct hs_lane_buffer *entry = newest_buffer; entry; entry = entry->older) {
		if (!entry->live) {
			vacant = entry;
		} else if (!entry->is_in_use && entry->capacity == capacity) {
			entry->is_in_use = true;
			return entry;
		}
	}

	if (!vacant) {
		vacant = hs_pages_take(sizeof(*vacant));
		if (!vacant) {
			hs_trace_stop_locked("there was no memory for a buffer", ENOMEM);
			return NULL;
		}
		vacant->older = newest_buffer;
		newest_buffer = vacant;
	}
	vacant->capacity = capacity;
	vacant->is_in_use = true;
	vacant->live = hs_trace_add_buffer_locked(capacity);
	return vacant->live ? vacant : NULL;
}

static uint32_t published_bytes(const struct hs_lane_writer *lane)
{
	return (uint32_t)atomic_load_explicit(&lane->buffer->published, memory_order_acquire);
}

static struct hs_block make_events_block(const struct hs_lane_writer *lane, uint32_t from,
                                         uint32_t to, const struct hs_compressor *compressor)
{
	const struct hs_block_header label = {
		.kind = HS_BLOCK_EVENTS,
		.stream = lane->id,
		.position = lane->position + from,
	};
	return hs_block_make(label, lane->buffer->records + from, to - from, compressor);
}

static void append_block(struct hs_lane_writer *lane, const struct hs_block *block)
{
	if (block->header.plain_bytes == 0)
		return;
	hs_trace_write_locked(block);
	lane->appended_bytes += block->header.plain_bytes;
	bytes_since_watermark += block->header.plain_bytes;
}

static void append_published(struct hs_lane_writer *lane)
{
	if (!lane->owned)
		return;
	uint32_t to = published_bytes(lane);
	struct hs_compressor *compressor =
		to - lane->appended_bytes >= COMPRESS_FROM_BYTES ? hs_compressor_take() : NULL;
	const struct hs_block block = make_events_block(lane, lane->appended_bytes, to, compressor);
	append_block(lane, &block);
	hs_compressor_give_back(compressor);
}

/* The stamp that a watermark must not pass for this lane's sake, or 0. */
static uint64_t awaited_stamp(struct hs_lane_writer *lane)
{
	uint64_t stamp = lane->owned ? lane->unpublished_stamp : 0;
	if (!stamp)
		return 0;
	if (stamp != lane->stalled_stamp)
		lane->stalled_watermarks = 0;
	if (lane->stalled_watermarks >= (lane->is_releasing ? RELEASING_WATERMARKS : 1))
		return 0;

	/* The owner is sure to see these before the next watermark is written. */
	lane->stalled_watermarks++;
	__atomic_store_n(&lane->stalled_stamp, stamp, __ATOMIC_SEQ_CST);
	__atomic_store_n(&lane->limit, NULL, __ATOMIC_SEQ_CST);
	return stamp;
}

void hs_lanes_flush_locked(void)
{
	HS_ASSERT(hs_holds_lock(HS_LOCK_TRACE));
	/* A lane that shows no unpublished stamp after this can only take a later one. */
	uint64_t watermark = atomic_fetch_add(&hs_stamps.next, 0);

	for (struct hs_lane_writer *lane = newest_lane; lane; lane = lane->older) {
		uint64_t unpublished = awaited_stamp(lane);
		if (unpublished)
			watermark = HS_MIN(watermark, unpublished);
		append_published(lane);
	}

	const struct hs_block_header label = { .kind = HS_BLOCK_WATERMARK, .position = watermark };
	const struct hs_block block = hs_block_make(label, NULL, 0, NULL);
	hs_trace_write_locked(&block);
	bytes_since_watermark = 0;
}

static void release_buffer(struct hs_lane_buffer *owned)
{
	owned->live->published = 0;
	owned->is_in_use = false;
}

/* Among many threads, or under a limit, the room that plain blocks take would count. */
static bool is_young(const struct hs_lane_writer *lane)
{
	return lane->id == 0 && lane->position < YOUNG_LANE_BYTES && !hs_trace_is_limited();
}

/* The buffer to go on with, once the lane's present one is in EVENTS blocks. */
static struct hs_lane_buffer *next_buffer(const struct hs_lane_writer *lane, size_t needed_bytes)
{
	struct hs_lane_buffer *present = lane->owned;
	if (!hs_trace_is_open())
		return NULL;
	/* Near a limit on its size, the file's room is better spent on events. */
	if (present->capacity == LARGE_BUFFER_BYTES ||
	    (needed_bytes <= present->capacity &&
	     (is_young(lane) || !hs_trace_has_room_locked(4 * LARGE_BUFFER_BYTES))))
		return present;

	release_buffer(present);
	return take_buffer(LARGE_BUFFER_BYTES);
}

static bool is_watermark_due(void)
{
	uint64_t share = hs_trace_keep_bytes() / WATERMARKS_PER_BOUNDED_TRACE;
	return lane_count > 1 && (bytes_since_watermark >= WATERMARK_STRIDE_BYTES ||
	                          (share && bytes_since_watermark >= share));
}

struct recycle_request {
	struct hs_lane_writer *lane;
	size_t needed_bytes;
};

static void recycle_buffer(void *argument)
{
	const struct recycle_request *request = argument;
	struct hs_lane_writer *lane = request->lane;

	/* Compress before taking the lock. Should a flush come between, that work is lost. */
	uint32_t from = __atomic_load_n(&lane->appended_bytes, __ATOMIC_RELAXED);
	struct hs_compressor *compressor = is_young(lane) ? NULL : hs_compressor_take();
	const struct hs_block block =
		make_events_block(lane, from, published_bytes(lane), compressor);

	hs_lock(HS_LOCK_TRACE);
	if (lane->appended_bytes == from)
		append_block(lane, &block);
	hs_compressor_give_back(compressor);
	append_published(lane);
	if (is_watermark_due())
		hs_lanes_flush_locked();

	lane->position += lane->appended_bytes;
	start_buffer(lane, next_buffer(lane, request->needed_bytes));
	hs_unlock(HS_LOCK_TRACE);
}

void hs_lane_reserve(struct hs_lane_writer *lane, size_t size)
{
	struct recycle_request request = { lane, size + HS_LANE_SLACK_BYTES };
	if (room_of(lane) >= request.needed_bytes)
		return;
	if (lane->owned)
		hs_run_critical(lane->tracer_stack, recycle_buffer, &request);
	else
		start_buffer(lane, NULL);
}

static void write_through(void *argument)
{
	struct hs_lane_writer *lane = argument;
	hs_lock(HS_LOCK_TRACE);
	append_published(lane);
	lane->stalled_stamp = 0;
	hs_unlock(HS_LOCK_TRACE);
}

HS_COLD void hs_lane_passed_limit(struct hs_lane_writer *lane)
{
	if (writes_through || __atomic_load_n(&lane->stalled_stamp, __ATOMIC_RELAXED))
		hs_run_critical(lane->tracer_stack, write_through, lane);
	hs_lane_reserve(lane, HS_LANE_SLACK_BYTES);
	hs_lane_refresh(lane);
	lane->tick = HS_NO_TICK;
}

bool hs_lane_recover(struct hs_lane_writer *lane)
{
	lane->is_releasing = false;
	if (lane->unpublished_stamp)
		return false;
	hs_lane_passed_limit(lane);
	return true;
}

void hs_lanes_for_each_buffer(void (*visit)(struct hs_address_range range, void *context),
                              void *context)
{
	hs_lock(HS_LOCK_TRACE);
	for (const struct hs_lane_buffer *entry = newest_buffer; entry; entry = entry->older) {
		if (entry->live)
			visit((struct hs_address_range){ (uintptr_t)entry->live,
			                                 sizeof(*entry->live) + entry->capacity },
			      context);
	}
	hs_unlock(HS_LOCK_TRACE);
}

void hs_lanes_write_through(bool on)
{
	writes_through = on;
	hs_epoch_raise();
}

void hs_lane_open(struct hs_lane_writer *lane)
{
	hs_lock(HS_LOCK_TRACE);
	append_published(lane);
	if (lane_count == HS_MAX_LANES)
		hs_trace_stop_locked("it has too many lanes", 0);

	if (lane->is_listed) {
		lane->addresses = (struct hs_address_model){ 0 };
	} else {
		lane->is_listed = true;
		lane->older = newest_lane;
		newest_lane = lane;
	}
	lane->id = lane_count++;
	lane->position = lane->time_us = lane->unwritten_us = 0;
	lane->unpublished_stamp = lane->stalled_stamp = 0;
	lane->is_releasing = false;
	HS_IF_DEBUG(lane->state = HS_LANE_IDLE);
	lane->next_stamp = 1;
	lane->tick = HS_NO_TICK;

	struct hs_lane_buffer *owned = lane->owned ? lane->owned : take_buffer(SMALL_BUFFER_BYTES);
	start_buffer(lane, hs_trace_is_open() ? owned : NULL);
	hs_unlock(HS_LOCK_TRACE);
}

void hs_lanes_forget(bool is_interrupted)
{
	for (struct hs_lane_buffer *entry = newest_buffer; entry; entry = entry->older) {
		if (entry->live)
			hs_trace_drop_buffer(entry->live, entry->capacity, is_interrupted);
		entry->live = NULL;
	}
	for (struct hs_lane_writer *lane = newest_lane; lane; lane = lane->older)
		lane->owned = NULL;
	hs_stamps.next = 1;
	lane_count = 0;
	bytes_since_watermark = 0;
	writes_through = false;
}

uint64_t hs_lane_read_clock(struct hs_lane_writer *lane)
{
	uint64_t now_us = hs_clock_now_us();
	if (now_us >= lane->time_us + TIME_STEP_US) {
		lane->unwritten_us += now_us - lane->time_us;
		lane->time_us = now_us;
	}
	return now_us;
}

static void put_note_through(struct hs_writer *out, struct hs_note *note, uint8_t *scratch,
                             size_t scratch_bytes)
{
	struct hs_fields fields = hs_fields_writing(scratch, scratch_bytes);
	hs_note_fields(&fields, note);
	hs_put_head(out, HS_RECORD_NOTE, note->type);
	hs_put_varint(out, (uint64_t)(fields.next - scratch));
	hs_put_bytes(out, scratch, (size_t)(fields.next - scratch));
}

void hs_put_call_note(struct hs_writer *out, enum hs_note_type type, struct hs_call_note call)
{
	uint8_t scratch[8 * HS_VARINT_MAX_BYTES];
	struct hs_note note;
	note.type = type;
	note.call = call;
	put_note_through(out, &note, scratch, sizeof(scratch));
}

void hs_put_detach(struct hs_writer *out, uint64_t address)
{
	uint8_t field[HS_VARINT_MAX_BYTES];
	struct hs_writer coded = { .next = field };
	hs_put_varint(&coded, address);

	hs_put_head(out, HS_RECORD_NOTE, HS_NOTE_DETACH);
	hs_put_varint(out, (uint64_t)(coded.next - field));
	hs_put_varint(out, address);
}

struct note_request {
	struct hs_lane_writer *lane;
	struct hs_note *note;
};

static void write_note(void *argument)
{
	const struct note_request *request = argument;
	struct hs_lane_writer *lane = request->lane;
	uint8_t scratch[HS_NOTE_MAX_BYTES];

	hs_lane_reserve(lane, sizeof(scratch));
	struct hs_writer out = hs_lane_begin_now(lane);
	put_note_through(&out, request->note, scratch, sizeof(scratch));
	hs_lane_publish(lane, out);
}

void hs_lane_note(struct hs_lane_writer *lane, struct hs_note *note)
{
	hs_run_critical(lane->tracer_stack, write_note, &(struct note_request){ lane, note });
}

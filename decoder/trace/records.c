/* decoder/trace/records.c: a lane's records, decoded. The functions are declared in lane.h. */
#include "decoder/trace/lane.h"

/* Far beyond any real stamp or time, and far from wrapping around. */
#define MAX_COUNTER ((uint64_t)1 << 62)

static uint32_t backtrace_child(struct hs_pair_table *backtraces, uint32_t outer,
                                uint64_t return_address)
{
	uint32_t child = backtraces->pairs.items[outer].extra;
	if (child && backtraces->pairs.items[child].key == return_address)
		return child;
	child = hs_pair_table_id(backtraces, outer, return_address);
	backtraces->pairs.items[outer].extra = child;
	return child;
}

HS_INLINE struct hs_slot *slot_at(hs_slots *slots, struct hs_lane_context *context, uint64_t number)
{
	if (hs_unlikely(number >= slots->count))
		hs_slots_grow(slots, context, number);
	return &slots->items[number];
}

/* These start at `lane->next`, move it on, and return false for a malformed record. */

static bool define_stack(struct hs_lane *lane, struct hs_lane_context *context, uint64_t slot)
{
	struct hs_pair_table *backtraces = &context->backtraces;
	const uint8_t *next = lane->next;
	struct hs_stack_change change;
	uint64_t depth = lane->previous_stack.depth;
	if (!hs_get_stack(&next, &change) || slot >= HS_MAX_STACK_SLOTS ||
	    change.dropped_frames > depth || backtraces->pairs.count > HS_MAX_BACKTRACES)
		return false;
	depth -= change.dropped_frames;
	if (depth + change.added_frames > HS_MAX_DEPTH)
		return false;

	uint32_t backtrace = depth ? lane->previous_stack.backtrace : change.end;
	for (uint64_t i = 0; depth && i < change.dropped_frames; i++)
		backtrace = backtraces->pairs.items[backtrace].owner;
	uint64_t return_address = depth ? backtraces->pairs.items[backtrace].key : 0;
	for (uint64_t i = 0; i < change.added_frames && next <= lane->end; i++) {
		return_address += hs_get_frame_step(&next);
		backtrace = backtrace_child(backtraces, backtrace, return_address);
	}

	lane->previous_stack = (struct hs_slot){ .backtrace = backtrace,
		                                 .depth = (uint16_t)(depth + change.added_frames),
		                                 .function = change.function };
	*slot_at(&lane->stacks, context, slot) = lane->previous_stack;
	lane->next = next;
	return next <= lane->end;
}

static bool define_caller(struct hs_lane *lane, struct hs_lane_context *context, uint64_t slot)
{
	enum hs_function function;
	uint64_t return_address;
	if (!hs_get_caller(&lane->next, &function, &return_address) || slot >= HS_MAX_CALLER_SLOTS)
		return false;
	*slot_at(&lane->callers, context, slot) = (struct hs_slot){
		.backtrace = hs_pair_table_id(&context->backtraces, HS_BACKTRACE_OF_CALLERS,
		                              return_address),
		.function = function,
	};
	return lane->next <= lane->end;
}

static bool name_note_call(struct hs_lane *lane, struct hs_lane_context *context,
                           const struct hs_note *note, struct hs_event *event)
{
	if (hs_note_has_caller(note)) {
		event->backtrace = hs_pair_table_id(&context->backtraces, HS_BACKTRACE_OF_CALLERS,
		                                    note->call.caller);
	} else if (hs_note_has_stack(note) || note->type == HS_NOTE_FREE_STACK ||
	           note->type == HS_NOTE_THREAD_CREATED) {
		if (note->call.stack_slot >= HS_MAX_STACK_SLOTS)
			return false;
		struct hs_slot slot = *slot_at(&lane->stacks, context, note->call.stack_slot);
		event->backtrace = slot.backtrace;
		event->function = slot.function;
	}
	return true;
}

bool hs_batch_set_note(struct hs_batch *batch, uint64_t type, const void *fields, size_t size)
{
	if (size > HS_NOTE_MAX_BYTES)
		return false;
	memcpy(batch->note_fields, fields, size);
	batch->note_bytes = size;
	batch->note = (struct hs_note){ .type = (uint32_t)HS_MIN(type, UINT32_MAX) };
	batch->has_note = true;
	struct hs_fields reading = hs_fields_reading(batch->note_fields, size);
	hs_note_fields(&reading, &batch->note);
	return !reading.failed;
}

static bool read_note(struct hs_lane *lane, struct hs_lane_context *context, uint64_t type,
                      struct hs_batch *batch, struct hs_event *event)
{
	uint64_t size = hs_get_varint(&lane->next);
	if (size > HS_NOTE_MAX_BYTES || (ptrdiff_t)size > lane->end - lane->next)
		return false;
	const uint8_t *start = lane->next;
	lane->next += size;

	/* With threads, one of these precedes every realloc. It must not end the batch. */
	if (type == HS_NOTE_DETACH) {
		*event = (struct hs_event){ .kind = HS_EVENT_DETACH, .lane = lane->id };
		event->address = size ? hs_get_varint(&start) : 0;
		return start <= lane->next;
	}

	*event = (struct hs_event){ .kind = HS_EVENT_NOTE, .lane = lane->id };
	return hs_batch_set_note(batch, type, start, size) &&
	       name_note_call(lane, context, &batch->note, event);
}

/* All but ALLOCATE, FREE, REALLOCATE and SKIP. Says in `*added` whether it filled in `event`. */
__attribute__((noinline)) static bool
read_other_record(struct hs_lane *lane, struct hs_lane_context *context, enum hs_record_kind kind,
                  uint64_t value, struct hs_batch *batch, struct hs_event *event, bool *added)
{
	*added = false;
	if (kind == HS_RECORD_STACK)
		return define_stack(lane, context, value);
	if (kind == HS_RECORD_CALLER)
		return define_caller(lane, context, value);
	if (kind == HS_RECORD_NOTE) {
		*added = read_note(lane, context, value, batch, event);
		return *added;
	}

	lane->time_us += value;
	if (lane->time_us > MAX_COUNTER || lane->next > lane->end)
		return false;
	if (lane->time_us > context->time_us) {
		context->time_us = lane->time_us;
		*event = (struct hs_event){ .kind = HS_EVENT_TIME, .time_us = lane->time_us };
		*added = true;
	}
	return true;
}

/* ALLOCATE, FREE or REALLOCATE. */
HS_INLINE bool read_call(struct hs_lane *lane, struct hs_lane_context *context,
                         const uint8_t **next, enum hs_record_kind kind, uint64_t slot_number,
                         struct hs_event *event)
{
	struct hs_slot slot;
	if (kind == HS_RECORD_FREE) {
		if (hs_unlikely(slot_number >= HS_MAX_CALLER_SLOTS))
			return false;
		slot = *slot_at(&lane->callers, context, slot_number);
		event->address = hs_get_freed(next, &lane->addresses);
	} else {
		if (hs_unlikely(slot_number >= HS_MAX_STACK_SLOTS))
			return false;
		lane->previous_stack = slot = *slot_at(&lane->stacks, context, slot_number);
		if (kind == HS_RECORD_REALLOCATE)
			event->old_address = hs_get_freed(next, &lane->addresses);
		event->address = hs_get_allocated(next, &lane->addresses, &event->size);
	}
	event->kind = (uint8_t)kind;
	event->lane = lane->id;
	event->backtrace = slot.backtrace;
	event->function = slot.function;
	return true;
}

_Static_assert((int)HS_EVENT_ALLOCATE == HS_RECORD_ALLOCATE &&
                       (int)HS_EVENT_FREE == HS_RECORD_FREE &&
                       (int)HS_EVENT_REALLOCATE == HS_RECORD_REALLOCATE,
               "read_call() copies the kind");

static void count_events(struct hs_lane *lane, uint64_t count)
{
	if (count == 0)
		return;
	lane->stamp += lane->skipped + count;
	lane->skipped = 0;
	lane->events += count;
}

bool hs_lane_decode(struct hs_lane *lane, struct hs_lane_context *context, struct hs_batch *batch,
                    size_t room)
{
	const uint8_t *next = lane->next, *const end = lane->end;
	struct hs_event *const first = batch->events + batch->count, *const full = first + room;
	struct hs_event *event = first;
	uint64_t times = 0, skipped = 0;
	bool intact = true;

	while (next < end && event < full) {
		uint64_t value;
		enum hs_record_kind kind = hs_get_head(&next, &value);
		if (hs_likely(kind <= HS_RECORD_REALLOCATE)) {
			if (hs_unlikely(!read_call(lane, context, &next, kind, value, event) ||
			                next > end)) {
				intact = false;
				break;
			}
			event++;
		} else if (kind == HS_RECORD_SKIP) {
			skipped = value;
			break;
		} else {
			bool added;
			lane->next = next;
			intact =
				read_other_record(lane, context, kind, value, batch, event, &added);
			next = lane->next;
			event += added;
			times += added && kind == HS_RECORD_TIME;
			if (!intact || batch->has_note)
				break;
		}
	}

	count_events(lane, (uint64_t)(event - first) - times);
	lane->skipped += skipped;
	lane->next = next;
	batch->count += (size_t)(event - first);
	return intact && next <= end && hs_lane_next_stamp(lane) < MAX_COUNTER;
}

static void skip_varints(const uint8_t **next, const uint8_t *end, uint64_t count)
{
	for (; count && *next < end; count--)
		hs_get_varint(next);
}

/* Stops at a malformed record, which the decoder will report when it gets there. */
static void count_records(const uint8_t *next, const uint8_t *end, uint64_t *stamp,
                          uint64_t *events)
{
	struct hs_address_model unused = { 0 };
	struct hs_stack_change change;

	while (next < end) {
		uint64_t value;
		enum hs_record_kind kind = hs_get_head(&next, &value);
		if (kind == HS_RECORD_FREE || kind == HS_RECORD_REALLOCATE)
			hs_get_freed(&next, &unused);
		if (kind == HS_RECORD_ALLOCATE || kind == HS_RECORD_REALLOCATE)
			hs_get_allocated(&next, &unused, &value);

		if (kind == HS_RECORD_SKIP) {
			*stamp = HS_MIN(*stamp + value, MAX_COUNTER);
		} else if (kind == HS_RECORD_STACK) {
			hs_get_stack(&next, &change);
			skip_varints(&next, end, change.added_frames);
		} else if (kind == HS_RECORD_CALLER) {
			skip_varints(&next, end, 2);
		} else if (kind == HS_RECORD_NOTE) {
			uint64_t size = hs_get_varint(&next);
			if (next > end || size > (uint64_t)(end - next))
				return;
			next += size;
		}
		if (kind <= HS_RECORD_REALLOCATE || kind == HS_RECORD_NOTE) {
			++*stamp;
			++*events;
		}
	}
}

uint64_t hs_lane_count_ahead(const struct hs_lane *lane, struct hs_lane_context *context,
                             uint64_t *events)
{
	uint64_t stamp = lane->stamp + lane->skipped;
	count_records(lane->next, lane->end, &stamp, events);
	for (const struct hs_chunk *chunk = lane->first_waiting; chunk; chunk = chunk->next) {
		struct hs_chunk *plain = hs_chunk_unpack(context, chunk);
		if (!plain)
			break;
		count_records(plain->stored + plain->from, plain->stored + plain->to, &stamp,
		              events);
		hs_chunk_free(context, plain);
	}
	return stamp;
}

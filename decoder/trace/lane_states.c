#include "decoder/trace/lane_states.h"

#define MOST_COUNTER ((uint64_t)1 << 62)

static void mark_backtrace(uint32_t *numbers, const struct hs_pair *backtraces, uint32_t backtrace)
{
	for (; backtrace >= HS_BACKTRACE_ROOTS && !numbers[backtrace];
	     backtrace = backtraces[backtrace].owner)
		numbers[backtrace] = 1;
}

/* Writes those that a slot still names. Returns their numbers, by id, for the caller to free. */
static uint32_t *put_backtraces(struct hs_byte_buffer *out, const struct hs_trace *trace)
{
	const struct hs_pair *backtraces = trace->context.backtraces.pairs.items;
	const size_t count = trace->context.backtraces.pairs.count;
	uint32_t *numbers = hs_alloc(count, sizeof(*numbers));
	hs_vector_for_each(lane, &trace->pass.lanes) {
		mark_backtrace(numbers, backtraces, (*lane)->previous_stack.backtrace);
		hs_vector_for_each(slot, &(*lane)->stacks)
			mark_backtrace(numbers, backtraces, slot->backtrace);
		hs_vector_for_each(slot, &(*lane)->callers)
			mark_backtrace(numbers, backtraces, slot->backtrace);
	}

	struct hs_byte_buffer list = { 0 };
	for (uint32_t id = 0, next = 0; id < count; id++) {
		if (id >= HS_BACKTRACE_ROOTS && !numbers[id])
			continue;
		numbers[id] = next++;
		if (id < HS_BACKTRACE_ROOTS)
			continue;
		hs_buffer_varint(&list, numbers[id] - 1 - numbers[backtraces[id].owner]);
		hs_buffer_varint(&list, backtraces[id].key);
	}
	hs_buffer_text(out, list.items, list.count);
	hs_vector_free(&list);
	return numbers;
}

static void put_slot(struct hs_byte_buffer *out, struct hs_slot slot, const uint32_t *numbers)
{
	hs_buffer_varint(out, numbers[slot.backtrace]);
	hs_buffer_varint(out, slot.function);
}

static void put_slots(struct hs_byte_buffer *out, const hs_slots *slots, const uint32_t *numbers)
{
	hs_buffer_varint(out, slots->count);
	hs_vector_for_each(slot, slots)
		put_slot(out, *slot, numbers);
}

/* The oldest comes first. */
static void put_addresses(struct hs_byte_buffer *out, const struct hs_recent_addresses *recent)
{
	uint64_t previous = recent->origin;
	hs_buffer_varint(out, recent->origin);
	for (unsigned i = 1; i <= HS_RECENT_ADDRESSES; i++) {
		uint64_t address = recent->ring[(uint8_t)(recent->newest + i)];
		hs_buffer_varint(out, hs_zigzag((int64_t)(address - previous)));
		previous = address;
	}
}

static void put_lane(struct hs_byte_buffer *out, const struct hs_lane *lane,
                     const uint32_t *numbers)
{
	const uint64_t counters[] = { lane->id,      hs_lane_position(lane), lane->stamp,
		                      lane->skipped, lane->events,           lane->time_us };
	for (size_t i = 0; i < HS_COUNT_OF(counters); i++)
		hs_buffer_varint(out, counters[i]);
	put_slot(out, lane->previous_stack, numbers);
	put_slots(out, &lane->stacks, numbers);
	put_slots(out, &lane->callers, numbers);
	put_addresses(out, &lane->addresses.allocated);
	put_addresses(out, &lane->addresses.freed);
}

struct hs_byte_buffer hs_lane_states_write(const struct hs_trace *trace)
{
	struct hs_byte_buffer out = { 0 };
	hs_buffer_varint(&out, trace->pass.last_stamp);
	hs_buffer_varint(&out, trace->context.time_us);
	hs_auto_free uint32_t *numbers = put_backtraces(&out, trace);
	hs_buffer_varint(&out, trace->pass.lanes.count);
	hs_vector_for_each(lane, &trace->pass.lanes)
		put_lane(&out, *lane, numbers);
	return out;
}

struct known_backtrace {
	struct hs_slot slot;
	bool is_of_callers;
};

struct reader {
	struct hs_trace *trace;
	struct hs_fields fields;
	HS_VECTOR(struct known_backtrace) backtraces; /* By number. */
};

static void take_backtraces(struct reader *in)
{
	struct hs_pair_table *table = &in->trace->context.backtraces;
	for (uint32_t root = 0; root < HS_BACKTRACE_ROOTS; root++)
		hs_vector_push(&in->backtraces,
		               { { .backtrace = root }, root == HS_BACKTRACE_OF_CALLERS });

	struct hs_fields list = hs_fields_take_nested(&in->fields);
	while (!list.failed && list.next != list.end) {
		size_t count = in->backtraces.count;
		struct known_backtrace known =
			in->backtraces.items[count - 1 - hs_fields_take_below(&list, count)];
		known.slot.backtrace =
			hs_pair_table_id(table, known.slot.backtrace, hs_fields_take(&list));
		list.failed |= ++known.slot.depth > (known.is_of_callers ? 1 : HS_MAX_DEPTH) ||
		               table->pairs.count > HS_MAX_BACKTRACES;
		hs_vector_push(&in->backtraces, known);
	}
	in->fields.failed |= list.failed;
}

/* The replay takes a caller for a location and a stack for a stack, so neither may be the other. */
static struct hs_slot take_slot(struct reader *in, bool is_caller)
{
	size_t number = hs_fields_take_below(&in->fields, in->backtraces.count);
	struct known_backtrace known = in->backtraces.items[number];
	known.slot.function = (uint8_t)hs_fields_take_below(&in->fields, HS_FN_LIMIT);
	in->fields.failed |=
		number == HS_BACKTRACE_OF_CALLERS || (number && known.is_of_callers != is_caller);
	return known.slot;
}

static void take_slots(struct reader *in, hs_slots *slots, bool are_callers)
{
	size_t count = hs_fields_take_below(
		&in->fields, (are_callers ? HS_MAX_CALLER_SLOTS : HS_MAX_STACK_SLOTS) + 1);
	if (count > 0)
		hs_slots_grow(slots, &in->trace->context, count - 1);
	for (size_t i = 0; i < count; i++)
		slots->items[i] = take_slot(in, are_callers);
}

static void take_addresses(struct reader *in, struct hs_recent_addresses *recent)
{
	uint64_t address = recent->origin = hs_fields_take(&in->fields);
	for (unsigned i = 1; i <= HS_RECENT_ADDRESSES; i++)
		recent->ring[(uint8_t)(recent->newest + i)] = address +=
			hs_unzigzag(hs_fields_take(&in->fields));
}

static void take_lane(struct reader *in)
{
	struct hs_lane *lane =
		hs_pass_lane(in->trace, (uint32_t)hs_fields_take_below(&in->fields, HS_MAX_LANES));
	uint64_t *counters[] = { &lane->first_position, &lane->stamp, &lane->skipped, &lane->events,
		                 &lane->time_us };
	for (size_t i = 0; i < HS_COUNT_OF(counters); i++)
		*counters[i] = hs_fields_take_below(&in->fields, MOST_COUNTER);
	lane->open_end_position = lane->end_position = lane->first_position;
	lane->previous_stack = take_slot(in, false);
	take_slots(in, &lane->stacks, false);
	take_slots(in, &lane->callers, true);
	take_addresses(in, &lane->addresses.allocated);
	take_addresses(in, &lane->addresses.freed);
	in->fields.failed |= in->trace->context.held_bytes > HS_MAX_HELD_BYTES;
}

bool hs_lane_states_read(struct hs_trace *trace, const struct hs_byte_buffer *part)
{
	struct reader in = { trace, .fields = hs_fields_reading(part->items, part->count) };
	trace->pass.last_stamp = hs_fields_take_below(&in.fields, MOST_COUNTER);
	trace->context.time_us = hs_fields_take_below(&in.fields, MOST_COUNTER);
	take_backtraces(&in);
	for (uint64_t count = hs_fields_take(&in.fields); count > 0 && !in.fields.failed; count--)
		take_lane(&in);
	hs_vector_free(&in.backtraces);
	return !in.fields.failed;
}

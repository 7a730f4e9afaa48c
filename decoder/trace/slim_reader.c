/* decoder/trace/slim_reader.c: the reader of slim.h. */
#include "decoder/trace/slim.h"
#include "decoder/trace/slim_model.h"

enum {
	/* Of stacks, classes, calls and return addresses, each. */
	MAX_DEFINITIONS = 1 << 26
};

#define MAX_TIME_STEP_US ((uint64_t)1 << 52)

struct stack {
	uint32_t backtrace;
	uint32_t depth;
};

struct call {
	uint32_t backtrace;
	uint32_t lane;
	uint8_t function;
};

struct hs_slim_reader {
	struct hs_slim_model model;
	struct hs_pair_table *backtraces;
	bool is_sampled;

	uint64_t next_block;
	struct hs_byte_buffer payload;
	struct hs_fields columns[HS_SLIM_COLUMN_COUNT];
	bool failed;

	HS_VECTOR(struct stack) stacks;
	HS_VECTOR(struct call) calls;
	HS_VECTOR(uint64_t) addresses;
	uint64_t time_us;
};

struct hs_slim_reader *hs_slim_reader_new(struct hs_pair_table *backtraces, bool is_sampled)
{
	struct hs_slim_reader *reader = hs_new(struct hs_slim_reader);
	reader->model.epoch = 1;
	reader->backtraces = backtraces;
	reader->is_sampled = is_sampled;
	for (uint32_t root = 0; root < HS_BACKTRACE_OF_CALLERS; root++)
		hs_vector_push(&reader->stacks, { .backtrace = root });
	return reader;
}

void hs_slim_reader_free(struct hs_slim_reader *reader)
{
	if (!reader)
		return;
	hs_slim_model_free(&reader->model);
	hs_vector_free(&reader->payload);
	hs_vector_free(&reader->stacks);
	hs_vector_free(&reader->calls);
	hs_vector_free(&reader->addresses);
	free(reader);
}

bool hs_slim_reader_feed(struct hs_slim_reader *reader, uint64_t number,
                         struct hs_byte_buffer payload)
{
	hs_vector_free(&reader->payload);
	reader->payload = payload;
	bool is_due = number == reader->next_block++;
	struct hs_fields fields = hs_fields_reading(payload.items, is_due ? payload.count : 0);
	for (size_t i = 0; i < HS_SLIM_COLUMN_COUNT; i++)
		reader->columns[i] = hs_fields_take_nested(&fields);
	reader->failed |= fields.failed;
	return is_due;
}

static bool require(struct hs_slim_reader *reader, bool condition)
{
	reader->failed |= !condition;
	return !reader->failed;
}

static uint64_t take(struct hs_slim_reader *reader, enum hs_slim_column column)
{
	uint64_t value = hs_fields_take(&reader->columns[column]);
	reader->failed |= reader->columns[column].failed;
	return value;
}

/* 0 if it is not below the limit. */
static uint64_t take_below(struct hs_slim_reader *reader, enum hs_slim_column column,
                           uint64_t limit)
{
	uint64_t value = take(reader, column);
	return require(reader, value < limit) ? value : 0;
}

static struct call take_origin(struct hs_slim_reader *reader, enum hs_slim_column column)
{
	uint64_t origin = take_below(reader, column, (uint64_t)HS_MAX_LANES * 64);
	return (struct call){ .lane = (uint32_t)(origin / 64), .function = origin % 64 };
}

static uint64_t take_frame(struct hs_slim_reader *reader)
{
	const size_t count = reader->addresses.count;
	uint64_t code = take_below(reader, HS_SLIM_FRAMES, count + 1);
	if (code > 0)
		return reader->addresses.items[code - 1];
	uint64_t address = (count ? reader->addresses.items[count - 1] : 0) +
	                   hs_unzigzag(take(reader, HS_SLIM_ADDRESSES));
	if (require(reader, count < MAX_DEFINITIONS))
		hs_vector_push(&reader->addresses, address);
	return address;
}

static uint32_t take_stack(struct hs_slim_reader *reader)
{
	size_t count = reader->stacks.count;
	struct stack stack =
		reader->stacks.items[count - 1 - take_below(reader, HS_SLIM_CLASSES, count)];
	uint64_t added = take_below(reader, HS_SLIM_SIZES, HS_MAX_DEPTH - stack.depth + 1);
	for (; added > 0 && require(reader, count < MAX_DEFINITIONS); added--) {
		stack.backtrace =
			hs_pair_table_id(reader->backtraces, stack.backtrace, take_frame(reader));
		stack.depth++;
		hs_vector_push(&reader->stacks, stack);
	}
	return stack.backtrace;
}

static void take_call(struct hs_slim_reader *reader, uint32_t *last_call, struct hs_event *event)
{
	uint64_t code = take_below(reader, HS_SLIM_CALLS, reader->calls.count + 2);
	if (code == 1 && require(reader, reader->calls.count < MAX_DEFINITIONS)) {
		struct call call = take_origin(reader, HS_SLIM_OTHERS);
		call.backtrace = hs_pair_table_id(reader->backtraces, HS_BACKTRACE_OF_CALLERS,
		                                  take_frame(reader));
		hs_vector_push(&reader->calls, call);
		*last_call = (uint32_t)reader->calls.count;
	} else if (code > 1) {
		*last_call = (uint32_t)code - 1;
	}
	if (!require(reader, *last_call > 0))
		return;
	const struct call *call = &reader->calls.items[*last_call - 1];
	event->kind = HS_EVENT_FREE;
	event->backtrace = call->backtrace;
	event->lane = call->lane;
	event->function = call->function;
}

/* Returns the block's class, or NULL if there is no such block. */
static struct hs_slim_class *take_block(struct hs_slim_reader *reader, uint64_t value,
                                        uint64_t *address)
{
	struct hs_slim_model *model = &reader->model;
	uint64_t class_id = value ? value - 1 : model->latest_class;
	if (!require(reader, class_id < model->classes.count))
		return NULL;

	struct hs_slim_class *class = &model->classes.items[class_id];
	const size_t count = class->cohorts.count;
	uint64_t code = value ? take(reader, HS_SLIM_COHORTS) : 3;
	uint64_t index = count == 1 ? 0
	                 : code & 2 ? count - 1 - (code >> 2)
	                            : class->cursor + hs_unzigzag(code >> 2);
	if (!require(reader, index < count && class->cohorts.items[index].first <
	                                              class->cohorts.items[index].end))
		return NULL;
	*address = hs_slim_class_take(class, index, code & 1);
	return class;
}

static void take_allocation(struct hs_slim_reader *reader, uint64_t value, struct hs_event *event)
{
	struct hs_slim_model *model = &reader->model;
	if (value == 0 && require(reader, model->classes.count < MAX_DEFINITIONS)) {
		uint32_t backtrace = take_stack(reader);
		struct call origin = take_origin(reader, HS_SLIM_SIZES);
		hs_vector_push(&model->classes, { .size = take(reader, HS_SLIM_SIZES),
		                                  .backtrace = backtrace,
		                                  .lane = origin.lane,
		                                  .function = origin.function });
		value = model->classes.count;
	}
	if (!require(reader, value <= model->classes.count))
		return;

	const struct hs_slim_class *class = &model->classes.items[value - 1];
	event->size = class->size;
	event->backtrace = class->backtrace;
	event->lane = class->lane;
	event->function = class->function;
	event->address =
		hs_slim_model_add(model, (uint32_t)value - 1,
	                          reader->is_sampled || event->kind == HS_EVENT_REALLOCATE);
}

static void take_note(struct hs_slim_reader *reader, struct hs_batch *batch, struct hs_event *event)
{
	uint64_t type = take(reader, HS_SLIM_OTHERS);
	struct call origin = take_origin(reader, HS_SLIM_OTHERS);
	struct hs_text text;
	hs_field_text(&reader->columns[HS_SLIM_OTHERS], &text);
	if (!require(reader, !reader->columns[HS_SLIM_OTHERS].failed && type != HS_NOTE_DETACH &&
	                             hs_batch_set_note(batch, type, text.bytes, text.size)))
		return;

	reader->model.epoch++;
	*event = (struct hs_event){ .kind = HS_EVENT_NOTE,
		                    .lane = origin.lane,
		                    .function = origin.function };
	if (hs_note_has_stack(&batch->note))
		event->backtrace = take_stack(reader);
	else if (hs_note_has_caller(&batch->note))
		event->backtrace = hs_pair_table_id(reader->backtraces, HS_BACKTRACE_OF_CALLERS,
		                                    batch->note.call.caller);
}

/* Says whether the event is complete. */
static bool take_special(struct hs_slim_reader *reader, uint64_t what, struct hs_batch *batch,
                         struct hs_event *event)
{
	switch (what) {
	case HS_SLIM_TIME:
		reader->time_us += take_below(reader, HS_SLIM_TIMES, MAX_TIME_STEP_US);
		require(reader, reader->time_us >> 62 == 0);
		reader->model.epoch++;
		*event = (struct hs_event){ .kind = HS_EVENT_TIME, .time_us = reader->time_us };
		return true;
	case HS_SLIM_NOTE:
		take_note(reader, batch, event);
		return true;
	case HS_SLIM_FREE_ADDRESS:
		event->address = take(reader, HS_SLIM_OTHERS);
		take_call(reader, &(uint32_t){ 0 }, event);
		return true;
	case HS_SLIM_RESIZE_ADDRESS:
		event->kind = HS_EVENT_REALLOCATE;
		event->old_address = take(reader, HS_SLIM_OTHERS);
		return false;
	default:
		if (what == HS_SLIM_UNSEEN_ADDRESS)
			event->address = take(reader, HS_SLIM_OTHERS);
		else if (require(reader, what == HS_SLIM_UNSEEN_BLOCK))
			take_block(reader, take(reader, HS_SLIM_OTHERS), &event->address);
		const struct call origin = take_origin(reader, HS_SLIM_OTHERS);
		event->kind = HS_EVENT_UNSEEN_FREE;
		event->lane = origin.lane;
		event->function = origin.function;
		return true;
	}
}

static bool take_operation(struct hs_slim_reader *reader, struct hs_batch *batch,
                           struct hs_event *event)
{
	uint64_t operation = take(reader, HS_SLIM_OPERATIONS);
	uint64_t value = operation / 4;
	struct hs_slim_class *class;
	switch (operation % 4) {
	case HS_SLIM_ALLOCATE:
		take_allocation(reader, value, event);
		return true;
	case HS_SLIM_FREE:
		if ((class = take_block(reader, value, &event->address)))
			take_call(reader, &class->last_call, event);
		return true;
	case HS_SLIM_RESIZE:
		event->kind = HS_EVENT_REALLOCATE;
		take_block(reader, value, &event->old_address);
		return false;
	default:
		return take_special(reader, value, batch, event);
	}
}

bool hs_slim_reader_read(struct hs_slim_reader *reader, struct hs_batch *batch)
{
	const struct hs_fields *operations = &reader->columns[HS_SLIM_OPERATIONS];
	while (!reader->failed && operations->next != operations->end &&
	       batch->count < HS_BATCH_EVENTS && !batch->has_note) {
		struct hs_event *event = &batch->events[batch->count];
		*event = (struct hs_event){ .kind = HS_EVENT_ALLOCATE };
		while (!take_operation(reader, batch, event) && !reader->failed)
			continue;
		batch->count += !reader->failed;
	}
	return !reader->failed;
}

/* decoder/trace/slim_writer.c: the writer of slim.h. */
#include "decoder/trace/slim.h"
#include "decoder/trace/slim_model.h"

/* Stands for a block from before a fork, which is known by its address. */
#define INHERITED UINT64_MAX

struct block {
	uint64_t address;
	uint64_t made_up_address;
	uint64_t number; /* Among all allocations, from 1. */
	uint32_t class_id;
	uint32_t thread;
};

enum {
	RECENT_FREES = 1 << 16
};

struct recent_free {
	uint64_t address;
	/* The address by which the reader knows the block that it freed. */
	uint64_t made_up_address;
	uint32_t class_id;
};

struct lane {
	uint32_t thread;
	uint64_t detached_address;
	uint64_t detached_block; /* As in `block_by_address`. */
};

struct hs_slim_writer {
	struct hs_slim_model model;
	struct hs_byte_buffer columns[HS_SLIM_COLUMN_COUNT];
	const struct hs_pair_table *backtraces;
	bool is_sampled;

	HS_VECTOR(struct block) blocks;
	HS_VECTOR(uint32_t) spare_blocks;
	struct hs_hash_map block_by_address; /* Indexes plus one, or INHERITED. */
	uint64_t allocation_count;
	struct recent_free recent_frees[RECENT_FREES];
	HS_VECTOR(struct lane) lanes;
	uint32_t lane;                /* Of the latest event. */
	struct hs_pair_table threads; /* By serial. */
	HS_VECTOR(uint64_t) latest_by_thread;
	uint64_t time_us;

	/* Each of these numbers things in the order in which the reader will meet them. */
	struct hs_pair_table sites;   /* (backtrace, lane and function) */
	struct hs_pair_table classes; /* (site, size) */
	struct hs_pair_table calls;
	struct hs_pair_table addresses;
	uint64_t last_address;
	HS_VECTOR(uint32_t) number_by_backtrace; /* 0: not written yet. */
	uint32_t backtrace_count;
	HS_VECTOR(uint32_t) path;
};

struct hs_slim_writer *hs_slim_writer_new(const struct hs_pair_table *backtraces, bool is_sampled,
                                          const struct hs_hash_map *inherited)
{
	struct hs_slim_writer *writer = hs_new(struct hs_slim_writer);
	writer->model.epoch = 1;
	writer->backtraces = backtraces;
	writer->is_sampled = is_sampled;
	const struct hs_hash_entry *entry;
	for (size_t at = 0; (entry = hs_hash_map_next(inherited, &at));)
		*hs_hash_map_put(&writer->block_by_address, entry->key, NULL) = INHERITED;
	writer->backtrace_count = HS_BACKTRACE_OF_CALLERS;
	hs_pair_table_id(&writer->threads, 1, 0); /* Stands for "not known". */
	return writer;
}

void hs_slim_writer_free(struct hs_slim_writer *writer)
{
	hs_slim_model_free(&writer->model);
	for (size_t i = 0; i < HS_SLIM_COLUMN_COUNT; i++)
		hs_vector_free(&writer->columns[i]);
	hs_vector_free(&writer->blocks);
	hs_vector_free(&writer->spare_blocks);
	hs_hash_map_free(&writer->block_by_address);
	hs_vector_free(&writer->lanes);
	hs_pair_table_free(&writer->threads);
	hs_vector_free(&writer->latest_by_thread);
	hs_pair_table_free(&writer->sites);
	hs_pair_table_free(&writer->classes);
	hs_pair_table_free(&writer->calls);
	hs_pair_table_free(&writer->addresses);
	hs_vector_free(&writer->number_by_backtrace);
	hs_vector_free(&writer->path);
	free(writer);
}

static void put(struct hs_slim_writer *writer, enum hs_slim_column column, uint64_t value)
{
	hs_buffer_varint(&writer->columns[column], value);
}

static void put_operation(struct hs_slim_writer *writer, enum hs_slim_kind kind, uint64_t value)
{
	put(writer, HS_SLIM_OPERATIONS, value * 4 + kind);
}

/* Its number plus one; 0 if this is its first use, so that its definition must follow. */
static uint64_t reference(struct hs_pair_table *table, uint32_t owner, uint64_t key, uint32_t *id)
{
	size_t known = table->pairs.count;
	*id = hs_pair_table_id(table, owner, key);
	return *id < known ? *id + 1 : 0;
}

static void put_frame(struct hs_slim_writer *writer, uint64_t return_address)
{
	uint32_t id;
	uint64_t code = reference(&writer->addresses, 0, return_address, &id);
	put(writer, HS_SLIM_FRAMES, code);
	if (code == 0) {
		put(writer, HS_SLIM_ADDRESSES,
		    hs_zigzag((int64_t)(return_address - writer->last_address)));
		writer->last_address = return_address;
	}
}

static void put_stack(struct hs_slim_writer *writer, uint32_t backtrace)
{
	const struct hs_pair *backtraces = writer->backtraces->pairs.items;
	hs_vector_at_grown(&writer->number_by_backtrace, backtrace);
	uint32_t *numbers = writer->number_by_backtrace.items;
	for (; backtrace >= HS_BACKTRACE_ROOTS && !numbers[backtrace];
	     backtrace = backtraces[backtrace].owner)
		hs_vector_push(&writer->path, backtrace);

	put(writer, HS_SLIM_CLASSES,
	    writer->backtrace_count - 1 -
	            (backtrace < HS_BACKTRACE_ROOTS ? backtrace : numbers[backtrace]));
	put(writer, HS_SLIM_SIZES, writer->path.count);
	while (writer->path.count > 0) {
		backtrace = writer->path.items[--writer->path.count];
		numbers[backtrace] = writer->backtrace_count++;
		put_frame(writer, backtraces[backtrace].key);
	}
}

static uint32_t put_class(struct hs_slim_writer *writer, const struct hs_event *event)
{
	uint64_t origin = hs_pair_key(event->lane, event->function);
	uint32_t id;
	uint64_t code = reference(&writer->classes,
	                          hs_pair_table_id(&writer->sites, event->backtrace, origin),
	                          event->size, &id);
	put_operation(writer, HS_SLIM_ALLOCATE, code);
	if (code == 0) {
		hs_vector_push(&writer->model.classes, { 0 });
		put_stack(writer, event->backtrace);
		put(writer, HS_SLIM_SIZES, (uint64_t)event->lane * 64 + event->function);
		put(writer, HS_SLIM_SIZES, event->size);
	}
	return id;
}

/* `last_call` is the prediction, and is updated. */
static void put_call(struct hs_slim_writer *writer, const struct hs_event *event,
                     uint32_t *last_call)
{
	/* A free whose slot was never defined has a root for its backtrace. */
	uint64_t caller = event->backtrace < HS_BACKTRACE_ROOTS
	                          ? 0
	                          : writer->backtraces->pairs.items[event->backtrace].key;
	uint32_t origin = event->lane * 64 + event->function;
	uint32_t id;
	uint64_t code = reference(&writer->calls, origin, caller, &id);
	put(writer, HS_SLIM_CALLS, *last_call == id + 1 ? 0 : code + 1);
	*last_call = id + 1;
	if (code == 0) {
		put(writer, HS_SLIM_OTHERS, origin);
		put_frame(writer, caller);
	}
}

static void put_cohort(struct hs_slim_writer *writer, const struct hs_slim_class *class,
                       size_t index, bool newest)
{
	uint64_t from_end = class->cohorts.count - 1 - index;
	uint64_t from_cursor = hs_zigzag((int64_t)index - class->cursor);
	uint64_t code = from_end < from_cursor ? from_end * 2 + 1 : from_cursor * 2;
	put(writer, HS_SLIM_COHORTS, (class->cohorts.count == 1 ? 0 : code) * 2 + newest);
}

/*
 * Writes the block as the operand of a FREE, a RESIZE or, with HS_SLIM_SPECIAL, an UNSEEN_BLOCK.
 * A thread's latest block is named exactly, because freeing that one makes it a temporary.
 */
static struct hs_slim_class *put_block(struct hs_slim_writer *writer, enum hs_slim_kind kind,
                                       uint64_t number)
{
	const struct block block = writer->blocks.items[number - 1];
	hs_vector_push(&writer->spare_blocks, (uint32_t)(number - 1));
	struct hs_slim_class *class = &writer->model.classes.items[block.class_id];
	size_t index = hs_slim_class_find(class, block.made_up_address);
	bool newest = writer->latest_by_thread.items[block.thread] == block.number;

	uint64_t value = block.number == writer->allocation_count ? 0 : block.class_id + 1;
	if (kind == HS_SLIM_SPECIAL) {
		put_operation(writer, kind, HS_SLIM_UNSEEN_BLOCK);
		put(writer, HS_SLIM_OTHERS, value);
	} else {
		put_operation(writer, kind, value);
	}
	if (value != 0)
		put_cohort(writer, class, index, newest);
	writer->recent_frees[hs_mix(block.address) % RECENT_FREES] =
		(struct recent_free){ block.address, hs_slim_class_take(class, index, newest),
		                      block.class_id };
	return class;
}

static void put_address(struct hs_slim_writer *writer, enum hs_slim_special what, uint64_t address)
{
	put_operation(writer, HS_SLIM_SPECIAL, what);
	put(writer, HS_SLIM_OTHERS, address);
}

/* The block's index plus one, or 0. */
static uint64_t unlink_block(struct hs_slim_writer *writer, uint64_t address)
{
	const uint64_t *found = hs_hash_map_find(&writer->block_by_address, address);
	uint64_t number = found ? *found : 0;
	if (found)
		hs_hash_map_remove(&writer->block_by_address, address);
	return number;
}

static void put_unseen_free(struct hs_slim_writer *writer, uint64_t number, uint64_t address,
                            bool stands_alone)
{
	if (number == INHERITED)
		put_address(writer, HS_SLIM_UNSEEN_ADDRESS, address);
	else
		put_block(writer, HS_SLIM_SPECIAL, number);
	put(writer, HS_SLIM_OTHERS, (uint64_t)writer->lane * 64 + stands_alone);
}

/* The lane's realloc came to nothing. Its block goes back, unless its address was given out. */
static void reattach(struct hs_slim_writer *writer, struct lane *lane, bool is_at_end)
{
	if (!lane->detached_block)
		return;
	uint64_t *slot = hs_hash_map_put(&writer->block_by_address, lane->detached_address, NULL);
	if (*slot)
		put_unseen_free(writer, lane->detached_block, lane->detached_address, is_at_end);
	else
		*slot = lane->detached_block;
	lane->detached_block = 0;
}

/* A second free of a block names it as the first did, so that it is still seen as one. */
static uint64_t stale_address(const struct hs_slim_writer *writer, uint64_t address)
{
	const struct recent_free *first = &writer->recent_frees[hs_mix(address) % RECENT_FREES];
	if (!first->made_up_address || first->address != address ||
	    hs_slim_class_holds(&writer->model.classes.items[first->class_id],
	                        first->made_up_address))
		return address;
	return first->made_up_address;
}

/* Returns the block's class, or NULL if it is in none. */
static struct hs_slim_class *put_release(struct hs_slim_writer *writer, struct lane *lane,
                                         enum hs_slim_kind kind, uint64_t address)
{
	uint64_t number = lane->detached_address == address ? lane->detached_block : 0;
	if (number)
		lane->detached_block = 0;
	else
		number = unlink_block(writer, address);
	if (number && number != INHERITED)
		return put_block(writer, kind, number);
	put_address(writer, kind == HS_SLIM_FREE ? HS_SLIM_FREE_ADDRESS : HS_SLIM_RESIZE_ADDRESS,
	            number ? address : stale_address(writer, address));
	return NULL;
}

/* Whatever is still live at an address that is given out was freed unseen. */
static void vacate(struct hs_slim_writer *writer, const struct hs_event *event)
{
	uint64_t number = unlink_block(writer, event->address);
	if (number)
		put_unseen_free(writer, number, event->address,
		                event->kind == HS_EVENT_UNSEEN_FREE && event->function);
}

static void put_allocation(struct hs_slim_writer *writer, const struct lane *lane,
                           const struct hs_event *event)
{
	uint32_t class_id = put_class(writer, event);
	bool solitary = writer->is_sampled || event->kind == HS_EVENT_REALLOCATE;
	size_t index = writer->spare_blocks.count
	                       ? writer->spare_blocks.items[--writer->spare_blocks.count]
	                       : writer->blocks.count;
	*hs_vector_at_grown(&writer->blocks, index) = (struct block){
		.address = event->address,
		.made_up_address = hs_slim_model_add(&writer->model, class_id, solitary),
		.number = ++writer->allocation_count,
		.class_id = class_id,
		.thread = lane->thread,
	};
	*hs_vector_at_grown(&writer->latest_by_thread, lane->thread) = writer->allocation_count;
	*hs_hash_map_put(&writer->block_by_address, event->address, NULL) = index + 1;
}

static void put_note(struct hs_slim_writer *writer, struct lane *lane, const struct hs_batch *batch,
                     const struct hs_event *event)
{
	const struct hs_note *note = &batch->note;
	if (note->type == HS_NOTE_FREE_STACK)
		return;
	if (note->type == HS_NOTE_THREAD || note->type == HS_NOTE_THREAD_END)
		lane->thread = hs_pair_table_id(&writer->threads, 0, note->thread.serial);
	if (note->type == HS_NOTE_FAILED && note->call.address)
		reattach(writer, lane, false);

	writer->model.epoch++;
	put_operation(writer, HS_SLIM_SPECIAL, HS_SLIM_NOTE);
	put(writer, HS_SLIM_OTHERS, note->type);
	put(writer, HS_SLIM_OTHERS, (uint64_t)event->lane * 64 + event->function);
	/*
	 * A note of a later version, such as a snapshot's, stays only as an event that is counted.
	 */
	bool is_kept = note->type <= HS_NOTE_RESUME ||
	               (note->type >= HS_NOTE_CODE && note->type <= HS_NOTE_PERF_MAP);
	hs_buffer_text(&writer->columns[HS_SLIM_OTHERS], batch->note_fields,
	               is_kept ? batch->note_bytes : 0);
	if (hs_note_has_stack(note))
		put_stack(writer, event->backtrace);
}

static void put_event(struct hs_slim_writer *writer, const struct hs_batch *batch,
                      const struct hs_event *event)
{
	/* After a checkpoint, a lane's thread is not announced again. */
	while (writer->lanes.count <= event->lane)
		hs_vector_push(&writer->lanes, { .thread = hs_pair_table_id(&writer->threads, 1,
		                                                            writer->lanes.count) });
	struct lane *lane = &writer->lanes.items[event->lane];
	if (event->kind != HS_EVENT_DETACH)
		writer->lane = event->lane;
	if (event->kind == HS_EVENT_FREE) {
		struct hs_slim_class *class =
			put_release(writer, lane, HS_SLIM_FREE, event->address);
		put_call(writer, event, class ? &class->last_call : &(uint32_t){ 0 });
	} else if (event->kind == HS_EVENT_DETACH) {
		reattach(writer, lane, false);
		lane->detached_address = event->address;
		lane->detached_block = unlink_block(writer, event->address);
	} else if (event->kind == HS_EVENT_NOTE) {
		put_note(writer, lane, batch, event);
	} else if (event->kind == HS_EVENT_UNSEEN_FREE) {
		vacate(writer, event);
	} else {
		bool resizes = event->kind == HS_EVENT_REALLOCATE;
		if (!resizes || event->address != event->old_address ||
		    (lane->detached_block && lane->detached_address == event->address))
			vacate(writer, event);
		if (resizes)
			put_release(writer, lane, HS_SLIM_RESIZE, event->old_address);
		put_allocation(writer, lane, event);
	}
}

size_t hs_slim_writer_add(struct hs_slim_writer *writer, const struct hs_batch *batch,
                          const struct hs_event *event)
{
	if (event->kind == HS_EVENT_TIME) {
		put_operation(writer, HS_SLIM_SPECIAL, HS_SLIM_TIME);
		put(writer, HS_SLIM_TIMES, event->time_us - writer->time_us);
		writer->time_us = event->time_us;
		writer->model.epoch++;
	} else {
		put_event(writer, batch, event);
	}

	size_t waiting = 0;
	for (size_t i = 0; i < HS_SLIM_COLUMN_COUNT; i++)
		waiting += writer->columns[i].count;
	return waiting;
}

void hs_slim_writer_end(struct hs_slim_writer *writer)
{
	hs_vector_for_each(lane, &writer->lanes)
		reattach(writer, lane, true);
}

struct hs_byte_buffer hs_slim_writer_flush(struct hs_slim_writer *writer)
{
	struct hs_byte_buffer payload = { 0 };
	for (size_t i = 0; i < HS_SLIM_COLUMN_COUNT; i++) {
		hs_buffer_text(&payload, writer->columns[i].items, writer->columns[i].count);
		writer->columns[i].count = 0;
	}
	return payload;
}

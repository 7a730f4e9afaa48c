#include "tests/unit/synthetic_trace.h"

#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
	/* Few, so that slots are defined again and again. */
	SLOTS = 16,
	EVENT_MAX_BYTES = HS_MAX_DEPTH * HS_VARINT_MAX_BYTES + HS_NOTE_MAX_BYTES + 256,
};

struct stored_stack {
	HS_VECTOR(uint64_t) frames; /* Outermost first. */
	enum hs_stack_end end;
	enum hs_function function;
};

struct lane {
	uint32_t id;
	uint64_t stamp;
	uint64_t time_us;
	struct hs_address_model addresses;
	struct stored_stack stacks[SLOTS];
	const struct stored_stack *previous;
	struct {
		uint64_t address;
		enum hs_function function;
	} callers[SLOTS];

	uint64_t *buffer; /* Words, for the alignment that the parity needs. */
	struct hs_writer out;
	uint64_t position;
	size_t appended_bytes;
	size_t live_offset; /* Of its LIVE block's payload. */
};

struct synthetic {
	struct hs_sink sink;
	struct synthetic_options options;
	struct hs_compressor compressor;
	HS_VECTOR(uint8_t) bytes;
	HS_VECTOR(struct lane *) lanes;
	uint64_t stamp;
	uint64_t time_us;
	int fd;
	char *path;
};

static bool write_to_memory(struct hs_sink *sink, const struct iovec *parts, size_t count)
{
	struct synthetic *trace = (struct synthetic *)sink;
	for (const struct iovec *part = parts; part < parts + count; part++) {
		hs_vector_reserve(&trace->bytes, trace->bytes.count + part->iov_len);
		if (part->iov_len)
			memcpy(trace->bytes.items + trace->bytes.count, part->iov_base,
			       part->iov_len);
		trace->bytes.count += part->iov_len;
	}
	return true;
}

void synthetic_block(struct synthetic *trace, struct hs_block_header label, const void *payload,
                     size_t size)
{
	struct hs_block block = hs_block_make(
		label, payload, size, trace->options.compressed ? &trace->compressor : NULL);
	hs_block_write(&trace->sink, &block);
}

struct synthetic *synthetic_new(struct synthetic_options options)
{
	struct synthetic *trace = hs_new(struct synthetic);
	options.buffer_bytes = options.buffer_bytes ? options.buffer_bytes : 4 * HS_KIB;
	options.process.trace_id += !options.process.trace_id;
	options.process.dense_stamps = !options.sparse_stamps;
	*trace = (struct synthetic){ .sink.write = write_to_memory, .options = options, .fd = -1 };
	if (options.compressed)
		trace->compressor =
			(struct hs_compressor){ ZSTD_createCCtx(), 1, hs_alloc(HS_MIB, 1), HS_MIB };

	struct hs_file_header header = hs_file_header_make();
	write_to_memory(&trace->sink, &(struct iovec){ &header, sizeof(header) }, 1);

	uint8_t payload[16 * HS_KIB];
	struct hs_fields fields = hs_fields_writing(payload, sizeof(payload));
	hs_process_record_fields(&fields, &options.process);
	synthetic_block(trace, (struct hs_block_header){ .kind = HS_BLOCK_PROCESS }, payload,
	                (size_t)(fields.next - payload));
	return trace;
}

void synthetic_delete(struct synthetic *trace)
{
	hs_vector_for_each(lane, &trace->lanes) {
		if (!*lane)
			continue;
		for (size_t slot = 0; slot < SLOTS; slot++)
			hs_vector_free(&(*lane)->stacks[slot].frames);
		free((*lane)->buffer);
		free(*lane);
	}
	hs_vector_free(&trace->lanes);
	hs_vector_free(&trace->bytes);
	ZSTD_freeCCtx(trace->compressor.context);
	free(trace->compressor.output);
	hs_cleanup_close(&trace->fd);
	free(trace->path);
	free(trace);
}

static size_t buffered_bytes(const struct lane *lane)
{
	return (size_t)(lane->out.next - (uint8_t *)lane->buffer);
}

static void restart_buffer(struct lane *lane)
{
	lane->out = (struct hs_writer){ (uint8_t *)lane->buffer,
		                        hs_live_seed(lane->id, lane->position) };
	lane->appended_bytes = 0;
}

static size_t add_live_block(struct synthetic *trace)
{
	size_t size = sizeof(struct hs_live_buffer) + trace->options.buffer_bytes;
	struct hs_block_header header = { .kind = HS_BLOCK_LIVE,
		                          .coding = HS_CODING_MAPPED,
		                          .padding_bytes = 3,
		                          .stored_bytes = (uint32_t)size,
		                          .plain_bytes = (uint32_t)size };
	hs_block_header_seal(&header);
	hs_auto_free uint8_t *zeroes = hs_alloc(header.padding_bytes + size, 1);
	const struct iovec parts[] = { { &header, sizeof(header) },
		                       { zeroes, header.padding_bytes + size } };
	write_to_memory(&trace->sink, parts, HS_COUNT_OF(parts));
	return trace->bytes.count - size;
}

static struct lane *lane_of(struct synthetic *trace, uint32_t lane_id)
{
	struct lane **place = hs_vector_at_grown(&trace->lanes, lane_id);
	if (*place)
		return *place;

	struct lane *lane = *place = hs_new(struct lane);
	lane->id = lane_id;
	lane->previous = &lane->stacks[0];
	lane->buffer = hs_resize(NULL, trace->options.buffer_bytes + EVENT_MAX_BYTES, 1);
	restart_buffer(lane);
	if (trace->options.live)
		lane->live_offset = add_live_block(trace);
	return lane;
}

static void append_new_bytes(struct synthetic *trace, struct lane *lane)
{
	const struct hs_block_header label = { .kind = HS_BLOCK_EVENTS,
		                               .stream = lane->id,
		                               .position = lane->position + lane->appended_bytes };
	if (buffered_bytes(lane) > lane->appended_bytes)
		synthetic_block(trace, label, (uint8_t *)lane->buffer + lane->appended_bytes,
		                buffered_bytes(lane) - lane->appended_bytes);
	lane->appended_bytes = buffered_bytes(lane);
}

void synthetic_seal(struct synthetic *trace, uint32_t lane_id)
{
	struct lane *lane = lane_of(trace, lane_id);
	append_new_bytes(trace, lane);
	lane->position += buffered_bytes(lane);
	restart_buffer(lane);
}

void synthetic_flush(struct synthetic *trace)
{
	hs_vector_for_each(lane, &trace->lanes) {
		if (*lane)
			append_new_bytes(trace, *lane);
	}
	const struct hs_block_header label = { .kind = HS_BLOCK_WATERMARK,
		                               .position = synthetic_next_stamp(trace) };
	synthetic_block(trace, label, NULL, 0);
}

void synthetic_end(struct synthetic *trace, struct hs_end_record end)
{
	uint8_t payload[8 * HS_KIB];
	struct hs_fields fields = hs_fields_writing(payload, sizeof(payload));
	hs_end_record_fields(&fields, &end);
	synthetic_block(trace, (struct hs_block_header){ .kind = HS_BLOCK_END }, payload,
	                (size_t)(fields.next - payload));
}

void synthetic_exit(struct synthetic *trace)
{
	if (!trace->options.live)
		synthetic_flush(trace);
	synthetic_end(trace,
	              (struct hs_end_record){ .reason = HS_END_EXIT, .time_us = trace->time_us });
}

void synthetic_set_time(struct synthetic *trace, uint64_t time_us)
{
	trace->time_us = time_us;
}

void synthetic_lose_stamp(struct synthetic *trace)
{
	trace->stamp++;
}

uint64_t synthetic_next_stamp(const struct synthetic *trace)
{
	return trace->stamp + 1;
}

static struct lane *begin_event(struct synthetic *trace, uint32_t lane_id)
{
	struct lane *lane = lane_of(trace, lane_id);
	trace->stamp += 1 + (trace->options.sparse_stamps ? hs_mix(trace->stamp) % 3 : 0);
	if (trace->stamp > lane->stamp + 1)
		hs_put_head(&lane->out, HS_RECORD_SKIP, trace->stamp - lane->stamp - 1);
	lane->stamp = trace->stamp;

	if (trace->time_us > lane->time_us)
		hs_put_head(&lane->out, HS_RECORD_TIME, trace->time_us - lane->time_us);
	lane->time_us = HS_MAX(lane->time_us, trace->time_us);
	return lane;
}

static void end_event(struct synthetic *trace, struct lane *lane)
{
	if (buffered_bytes(lane) >= trace->options.buffer_bytes)
		synthetic_seal(trace, lane->id);
}

static size_t shared_frames(const struct stored_stack *stored, const struct synthetic_stack *stack)
{
	size_t count = 0;
	while (stored->end == stack->end && count < HS_MIN(stored->frames.count, stack->depth) &&
	       stored->frames.items[count] == stack->frames[stack->depth - 1 - count])
		count++;
	return count;
}

/* Returns the stack's slot, after defining it if need be. */
static uint32_t put_stack(struct lane *lane, const struct synthetic_stack *stack)
{
	uint32_t slot = hs_hash_bytes(stack->frames, stack->depth * sizeof(*stack->frames)) % SLOTS;
	struct stored_stack *stored = &lane->stacks[slot];
	if (stored->frames.count == stack->depth && shared_frames(stored, stack) == stack->depth &&
	    stored->end == stack->end && stored->function == stack->function)
		return slot;

	size_t kept = shared_frames(lane->previous, stack);
	hs_put_head(&lane->out, HS_RECORD_STACK, slot);
	hs_put_stack(&lane->out, &(struct hs_stack_change){ stack->function, stack->end,
	                                                    lane->previous->frames.count - kept,
	                                                    stack->depth - kept });
	stored->frames.count = 0;
	for (uint64_t i = 0, outer = 0; i < stack->depth; i++) {
		uint64_t frame = stack->frames[stack->depth - 1 - i];
		if (i >= kept)
			hs_put_frame(&lane->out, frame, outer);
		hs_vector_push(&stored->frames, frame);
		outer = frame;
	}
	stored->end = stack->end;
	stored->function = stack->function;
	lane->previous = stored;
	return slot;
}

static void put_head_with_stack(struct lane *lane, enum hs_record_kind kind,
                                const struct synthetic_stack *stack)
{
	uint32_t slot = put_stack(lane, stack);
	hs_put_head(&lane->out, kind, slot);
	lane->previous = &lane->stacks[slot];
}

void synthetic_allocate(struct synthetic *trace, uint32_t lane_id, uint64_t address, uint64_t size,
                        struct synthetic_stack stack)
{
	struct lane *lane = begin_event(trace, lane_id);
	put_head_with_stack(lane, HS_RECORD_ALLOCATE, &stack);
	hs_put_allocated(&lane->out, &lane->addresses, address, size);
	end_event(trace, lane);
}

void synthetic_reallocate(struct synthetic *trace, uint32_t lane_id, uint64_t old_address,
                          uint64_t address, uint64_t size, struct synthetic_stack stack)
{
	struct lane *lane = begin_event(trace, lane_id);
	put_head_with_stack(lane, HS_RECORD_REALLOCATE, &stack);
	hs_put_freed(&lane->out, HS_NO_PREFIX, &lane->addresses, old_address);
	hs_put_allocated(&lane->out, &lane->addresses, address, size);
	end_event(trace, lane);
}

void synthetic_free_with(struct synthetic *trace, uint32_t lane_id, uint64_t address,
                         uint64_t caller, enum hs_function function)
{
	struct lane *lane = begin_event(trace, lane_id);
	uint32_t slot = hs_mix(caller) % SLOTS;
	if (lane->callers[slot].address != caller || lane->callers[slot].function != function) {
		hs_put_head(&lane->out, HS_RECORD_CALLER, slot);
		hs_put_caller(&lane->out, function, caller);
		lane->callers[slot].address = caller;
		lane->callers[slot].function = function;
	}
	hs_put_head(&lane->out, HS_RECORD_FREE, slot);
	hs_put_freed(&lane->out, HS_NO_PREFIX, &lane->addresses, address);
	end_event(trace, lane);
}

void synthetic_free(struct synthetic *trace, uint32_t lane_id, uint64_t address, uint64_t caller)
{
	synthetic_free_with(trace, lane_id, address, caller, HS_FN_FREE);
}

static void put_note(struct synthetic *trace, struct lane *lane, struct hs_note *note)
{
	uint8_t bytes[HS_NOTE_MAX_BYTES];
	struct hs_fields fields = hs_fields_writing(bytes, sizeof(bytes));
	hs_note_fields(&fields, note);
	hs_put_head(&lane->out, HS_RECORD_NOTE, note->type);
	hs_put_varint(&lane->out, (size_t)(fields.next - bytes));
	hs_put_bytes(&lane->out, bytes, (size_t)(fields.next - bytes));
	end_event(trace, lane);
}

void synthetic_note(struct synthetic *trace, uint32_t lane_id, struct hs_note note)
{
	put_note(trace, begin_event(trace, lane_id), &note);
}

void synthetic_call(struct synthetic *trace, uint32_t lane_id, enum hs_note_type type,
                    struct hs_call_note call, struct synthetic_stack stack)
{
	struct lane *lane = begin_event(trace, lane_id);
	call.stack_slot = put_stack(lane, &stack);
	put_note(trace, lane, &(struct hs_note){ .type = type, .call = call });
}

void synthetic_thread(struct synthetic *trace, uint32_t lane_id, uint32_t serial, const char *name)
{
	synthetic_note(trace, lane_id,
	               (struct hs_note){ .type = HS_NOTE_THREAD,
	                                 .thread = { serial, 1000 + serial, hs_text_of(name) } });
}

void synthetic_module(struct synthetic *trace, uint32_t lane_id, uint32_t serial, const char *path,
                      uint64_t start, uint64_t size)
{
	const struct hs_module_note module = { .serial = serial,
		                               .path = hs_text_of(path),
		                               .bias = start,
		                               .start = start,
		                               .size = size };
	synthetic_note(trace, lane_id,
	               (struct hs_note){ .type = HS_NOTE_MODULE_LOAD, .module = module });
}

void synthetic_raw(struct synthetic *trace, uint32_t lane_id, const void *bytes, size_t size)
{
	struct lane *lane = begin_event(trace, lane_id);
	hs_put_bytes(&lane->out, bytes, size);
	end_event(trace, lane);
}

const uint8_t *synthetic_bytes(struct synthetic *trace, size_t *size)
{
	hs_vector_for_each(place, &trace->lanes) {
		const struct lane *lane = *place;
		if (!lane || !lane->live_offset)
			continue;
		uint32_t used = (uint32_t)buffered_bytes(lane);
		const struct hs_live_buffer head = {
			.published = hs_live_publication(used, lane->out.parity),
			.position = lane->position,
			.lane = lane->id,
		};
		memcpy(trace->bytes.items + lane->live_offset, &head, sizeof(head));
		memcpy(trace->bytes.items + lane->live_offset + sizeof(head), lane->buffer, used);
	}
	*size = trace->bytes.count;
	return trace->bytes.items;
}

void synthetic_save(struct synthetic *trace, const char *path)
{
	size_t size;
	const uint8_t *bytes = synthetic_bytes(trace, &size);
	hs_auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
		err(1, "%s", path);
}

const char *synthetic_path(struct synthetic *trace)
{
	if (!trace->path) {
		trace->fd = memfd_create("synthetic.hst", MFD_CLOEXEC);
		trace->path = hs_format("/proc/self/fd/%d", trace->fd);
	}
	synthetic_save(trace, trace->path);
	return trace->path;
}

struct hs_replay *synthetic_open(struct synthetic *trace)
{
	struct hs_error error;
	struct hs_replay *replay =
		hs_replay_open(synthetic_path(trace), (struct hs_replay_options){ 0 }, &error);
	if (!replay)
		errx(1, "%s", error.message);
	return replay;
}

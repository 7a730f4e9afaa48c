/* decoder/trace/feed.c: deals a trace's blocks out to its lanes. */
#include <errno.h>

#include "decoder/trace/lane_states.h"

enum {
	END_DETAIL_MAX_BYTES = 4096
};

void hs_trace_break(struct hs_trace *trace, enum hs_ending_kind kind, uint64_t offset,
                    const char *problem)
{
	struct hs_ending *ending = &trace->pass.ending;
	trace->pass.gap_rule = HS_GAP_STOP;
	if (hs_ending_is_broken(ending))
		return;
	ending->kind = kind;
	ending->offset = offset;
	ending->problem = problem;
}

void hs_trace_keep_text(struct hs_trace *trace, struct hs_text *text)
{
	char *copy = memcpy(hs_alloc(text->size + 1, 1), text->bytes, text->size);
	hs_vector_push(&trace->texts, copy);
	text->bytes = copy;
}

static uint64_t position_limit(const struct hs_trace *trace, uint32_t lane)
{
	if (!trace->repeats)
		return UINT64_MAX;
	const uint64_t *limit = hs_hash_map_find(&trace->position_limit_by_lane, lane);
	return limit ? *limit : 0;
}

/* For a lane that had no bytes, and has some. */
static void add_waiting(struct hs_pass *pass, struct hs_lane *lane)
{
	const struct hs_waiting_lane added = { .stamp = hs_lane_next_stamp(lane), .lane = lane };
	hs_vector_push(&pass->waiting, added);

	struct hs_waiting_lane *heap = pass->waiting.items;
	size_t at = pass->waiting.count - 1;
	for (; at > 0 && heap[(at - 1) / 2].stamp > added.stamp; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = added;
}

bool hs_trace_add_chunk(struct hs_trace *trace, struct hs_chunk *chunk)
{
	struct hs_lane *lane = hs_pass_lane(trace, chunk->header.stream);
	uint64_t limit = position_limit(trace, lane->id);
	if (chunk->header.position > lane->end_position) {
		hs_chunk_free(&trace->context, chunk);
		return lane->end_position >= limit;
	}

	bool was_waiting = hs_lane_has_bytes(lane);
	hs_lane_append(lane, &trace->context, chunk, limit);
	if (!was_waiting && hs_lane_has_bytes(lane))
		add_waiting(&trace->pass, lane);
	return true;
}

bool hs_trace_copy_live_records(struct hs_trace *trace, uint64_t offset, const uint8_t *payload,
                                size_t payload_bytes)
{
	uint32_t size;
	if (!hs_live_buffer_check(payload, payload_bytes, &size))
		return false;
	struct hs_live_buffer head;
	memcpy(&head, payload, sizeof(head));
	if (head.published == 0)
		return true;
	if (head.lane >= HS_MAX_LANES)
		return false;

	const struct hs_block_header header = { .stream = head.lane,
		                                .position = head.position,
		                                .stored_bytes = size,
		                                .plain_bytes = size };
	hs_vector_push(&trace->pass.live_copies,
	               hs_chunk_new(&trace->context, &header, offset, payload + sizeof(head)));
	return true;
}

void hs_pass_note_bad_live_block(struct hs_pass *pass, uint64_t offset)
{
	if (!pass->has_bad_live_block)
		pass->bad_live_offset = offset;
	pass->has_bad_live_block = true;
}

static void take_live_block(struct hs_trace *trace, const struct hs_stored_block *block)
{
	uint32_t size = block->header.stored_bytes;
	hs_vector_push(&trace->pass.live_places,
	               { .block_offset = block->offset,
	                 .payload_offset = hs_stored_block_end(block) - size,
	                 .payload_bytes = size });

	/*
	 * A file's LIVE blocks are read at its end, when they are newest. A pipe's cannot be read
	 * again.
	 */
	if (!hs_byte_reader_is_file(trace->input) &&
	    !hs_trace_copy_live_records(trace, block->offset, block->stored, size))
		hs_pass_note_bad_live_block(&trace->pass, block->offset);
}

/* These return what is wrong with the block, or NULL. */

static const char *take_events(struct hs_trace *trace, const struct hs_stored_block *block)
{
	if (block->header.stream >= HS_MAX_LANES)
		return "a lane's number is out of range";
	struct hs_chunk *chunk =
		hs_chunk_new(&trace->context, &block->header, block->offset, block->stored);
	return hs_trace_add_chunk(trace, chunk) ? NULL : "a block before this one is missing";
}

static const char *take_end(struct hs_trace *trace, const void *payload, size_t size)
{
	struct hs_end_record record;
	struct hs_fields fields = hs_fields_reading(payload, size);
	hs_end_record_fields(&fields, &record);
	if (fields.failed)
		return "the end record is malformed";

	struct hs_end_record *last = &trace->pass.ending.record;
	if (last->reason == HS_END_STOPPED)
		return NULL;
	record.detail.size = HS_MIN(record.detail.size, (size_t)END_DETAIL_MAX_BYTES);
	hs_trace_keep_text(trace, &record.detail);
	*last = record;
	return NULL;
}

static const char *take_payload(struct hs_trace *trace, const struct hs_stored_block *block)
{
	const struct hs_block_header *header = &block->header;
	bool is_end = header->kind == HS_BLOCK_END;
	if (!is_end && (!trace->other_block_handler || header->coding > HS_CODING_MAPPED))
		return NULL;

	hs_auto_free uint8_t *payload = hs_resize(NULL, header->plain_bytes, 1);
	if (!hs_block_reader_unpack(trace->context.reader, header, block->stored, payload))
		return "a block does not decompress";
	if (is_end)
		return take_end(trace, payload, header->plain_bytes);
	trace->other_block_handler(trace->other_block_context, header, payload);
	return NULL;
}

/* SYMBOLS, INHERITED or SLIM, which `heapscribe pack` writes. */
static const char *take_packed_block(struct hs_trace *trace, const struct hs_stored_block *block)
{
	const struct hs_block_header *header = &block->header;
	const bool is_slim = header->kind == HS_BLOCK_SLIM;
	if (is_slim ? !(trace->packing.flags & HS_PACKED_SLIM) : trace->front_blocks_due == 0)
		return NULL;
	if (!is_slim && (trace->front_bytes += header->plain_bytes) > HS_MAX_HELD_BYTES)
		return "it carries more than 2 GiB of names and inherited blocks";

	struct hs_byte_buffer payload = { .count = header->plain_bytes };
	hs_vector_reserve(&payload, payload.count);
	if (!hs_block_reader_unpack(trace->context.reader, header, block->stored, payload.items)) {
		hs_vector_free(&payload);
		return "a block does not decompress";
	}
	if (!is_slim) {
		hs_packing_add(&trace->packing, header->kind, &payload);
		return NULL;
	}
	if (!trace->pass.slim)
		trace->pass.slim = hs_slim_reader_new(&trace->context.backtraces,
		                                      trace->process.sample_bytes != 0);
	return hs_slim_reader_feed(trace->pass.slim, header->position, payload)
	               ? NULL
	               : "a block before this one is missing";
}

static const char *take_ring(struct hs_trace *trace, const struct hs_stored_block *block)
{
	uint64_t end = hs_stored_block_end(block);
	const char *problem = hs_byte_reader_enter_ring(
		trace->input, end - block->header.stored_bytes, end,
		!trace->in_steps && hs_process_local_pid(&trace->process));
	trace->pass.offset_goal = hs_byte_reader_size(trace->input);
	return problem;
}

static const char *take_buffer(struct hs_trace *trace, const struct hs_stored_block *block)
{
	const struct hs_block_header *header = &block->header;
	if (!hs_byte_reader_ring(trace->input) || header->position >= HS_IN_FILE / 2 ||
	    header->stream > HS_BLOCK_MAX_BYTES)
		return "a buffer lies outside the file";
	hs_vector_push(&trace->pass.live_places, { .block_offset = block->offset,
	                                           .payload_offset = HS_IN_FILE + header->position,
	                                           .payload_bytes = header->stream });
	return NULL;
}

static const char *take_checkpoint(struct hs_trace *trace, const struct hs_stored_block *block)
{
	const struct hs_block_header *header = &block->header;
	if (header->stream >= HS_CHECKPOINT_PARTS)
		return NULL;
	struct hs_checkpoint_part *part = &trace->pass.checkpoint[header->stream];
	size_t before = part->bytes.count, after = before + header->plain_bytes;
	if (trace->pass.is_past_front || part->is_whole || !header->plain_bytes ||
	    after > header->position || after > HS_MAX_HELD_BYTES)
		return HS_BAD_CHECKPOINT;

	part->size = header->position;
	hs_vector_reserve(&part->bytes, after);
	if (!hs_block_reader_unpack(trace->context.reader, header, block->stored,
	                            part->bytes.items + before))
		return "a block does not decompress";
	part->bytes.count = after;
	part->is_whole = after == part->size;
	if (part->is_whole && header->stream == HS_CHECKPOINT_LANES) {
		part->is_whole = hs_lane_states_read(trace, &part->bytes);
		hs_vector_free(&part->bytes);
		return part->is_whole ? NULL : HS_BAD_CHECKPOINT;
	}
	return NULL;
}

bool hs_pass_has_whole_checkpoint(const struct hs_trace *trace)
{
	const struct hs_checkpoint_part *heap = &trace->pass.checkpoint[HS_CHECKPOINT_HEAP];
	const struct hs_checkpoint_part *lanes = &trace->pass.checkpoint[HS_CHECKPOINT_LANES];
	return (!heap->size && !lanes->size) ||
	       (heap->is_whole && (lanes->is_whole || trace->packing.flags & HS_PACKED_SLIM));
}

/* An END block may stand in the CONTROL block's place. */
static bool may_precede_checkpoint(enum hs_block_kind kind)
{
	return kind == HS_BLOCK_PROCESS || kind == HS_BLOCK_CONTROL || kind == HS_BLOCK_END ||
	       kind == HS_BLOCK_SYMBOLS || kind == HS_BLOCK_INHERITED || kind == HS_BLOCK_RING ||
	       kind == HS_BLOCK_CHECKPOINT;
}

static const char *take_block(struct hs_trace *trace, const struct hs_stored_block *block)
{
	if (trace->context.held_bytes > HS_MAX_HELD_BYTES)
		return HS_TOO_MUCH_HELD;

	trace->pass.is_past_front |= !may_precede_checkpoint(block->header.kind);
	switch (block->header.kind) {
	case HS_BLOCK_PROCESS:
		return block->offset == sizeof(struct hs_file_header) ? NULL
		                                                      : "a second process begins";
	case HS_BLOCK_EVENTS:
		return take_events(trace, block);
	case HS_BLOCK_LIVE:
		take_live_block(trace, block);
		return NULL;
	case HS_BLOCK_WATERMARK:
		trace->pass.watermark = HS_MAX(trace->pass.watermark, block->header.position);
		return NULL;
	case HS_BLOCK_CONTROL:
		return NULL;
	case HS_BLOCK_RING:
		return take_ring(trace, block);
	case HS_BLOCK_BUFFER:
		return take_buffer(trace, block);
	case HS_BLOCK_CHECKPOINT:
		return take_checkpoint(trace, block);
	case HS_BLOCK_SYMBOLS:
	case HS_BLOCK_INHERITED:
	case HS_BLOCK_SLIM:
		return take_packed_block(trace, block);
	default:
		return take_payload(trace, block);
	}
}

enum hs_block_status hs_trace_feed(struct hs_trace *trace)
{
	struct hs_stored_block block;
	enum hs_block_status status = hs_block_reader_next(trace->context.reader, &block);
	if (status == HS_BLOCK_NO_MORE || status == HS_BLOCK_CUT || status == HS_BLOCK_OVERWRITTEN)
		return status;

	const char *problem = status == HS_BLOCK_READ      ? take_block(trace, &block)
	                      : status == HS_BLOCK_DAMAGED ? "a checksum is wrong"
	                                                   : strerror(errno);
	if (problem) {
		hs_trace_break(trace, HS_ENDING_DAMAGED, block.offset, problem);
		return HS_BLOCK_DAMAGED;
	}
	trace->pass.offset = hs_stored_block_end(&block);
	return HS_BLOCK_READ;
}

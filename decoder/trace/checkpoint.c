#include "decoder/trace/checkpoint.h"

#include <zstd.h>

#include "decoder/trace/lane_states.h"

enum {
	/* The keeper must not fall behind the program. */
	COMPRESSION_LEVEL = 1,
	PIECE_BYTES = 1 << 20,
};

bool hs_trace_is_bounded(const char *path)
{
	struct hs_error unused;
	struct hs_block_reader *reader =
		strcmp(path, "-") == 0
			? NULL
			: hs_block_reader_open(
				  path, (struct hs_open_options){ .regular_only = true }, &unused);
	struct hs_stored_block block = { 0 };
	bool is_read = reader && hs_byte_reader_is_file(hs_block_reader_input(reader));
	for (int count = 0; is_read && count < 3; count++)
		is_read = hs_block_reader_next(reader, &block) == HS_BLOCK_READ;
	hs_block_reader_close(reader);
	return is_read && block.header.kind == HS_BLOCK_RING;
}

void hs_trace_refuse_checkpoint(struct hs_trace *trace)
{
	hs_trace_break(trace, HS_ENDING_DAMAGED, trace->pass.offset, HS_BAD_CHECKPOINT);
	trace->pass.done = true;
}

struct hs_byte_buffer hs_trace_take_checkpoint(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	while (pass->gap_rule == HS_GAP_READ_ON && !pass->is_past_front)
		hs_trace_read_on(trace);

	struct hs_checkpoint_part *heap = &pass->checkpoint[HS_CHECKPOINT_HEAP];
	if (!hs_pass_has_whole_checkpoint(trace)) {
		hs_trace_refuse_checkpoint(trace);
		hs_vector_free(&heap->bytes);
	}
	struct hs_byte_buffer taken = heap->bytes;
	heap->bytes = (struct hs_byte_buffer){ 0 };
	return taken;
}

bool hs_trace_starts_after(const struct hs_trace *trace, uint64_t stamp)
{
	return trace->pass.last_stamp && trace->pass.last_stamp >= stamp;
}

const struct hs_checkpoint_label *hs_trace_oldest_start(const struct hs_trace *trace)
{
	const struct hs_ring_reader *ring = hs_byte_reader_ring(trace->input);
	return ring ? hs_ring_reader_oldest(ring) : NULL;
}

bool hs_trace_was_overtaken(const struct hs_trace *trace)
{
	return trace->was_overtaken;
}

struct hs_trace_standing hs_trace_standing(const struct hs_trace *trace)
{
	struct hs_trace_standing standing = {
		.log_position = hs_byte_reader_log_position(trace->input, trace->pass.offset),
		.stamp = trace->pass.last_stamp,
	};
	hs_vector_for_each(place, &trace->pass.live_places)
		standing.buffer_bytes += place->payload_bytes;
	return standing;
}

static void put_stored(struct hs_byte_buffer *blocks, struct hs_block_header header,
                       const void *stored)
{
	header.padding_bytes = 0;
	hs_block_header_seal(&header);
	hs_buffer_bytes(blocks, &header, sizeof(header));
	hs_buffer_bytes(blocks, stored, header.stored_bytes);
}

static void put_block(struct hs_byte_buffer *blocks, struct hs_block_header label,
                      const void *payload, size_t size, const struct hs_compressor *compressor)
{
	const struct hs_block block = hs_block_make(label, payload, size, size ? compressor : NULL);
	put_stored(blocks, block.header, block.stored);
}

static void put_part(struct hs_byte_buffer *blocks, uint32_t number,
                     const struct hs_byte_buffer *part, const struct hs_compressor *compressor)
{
	const struct hs_block_header label = { .kind = HS_BLOCK_CHECKPOINT,
		                               .stream = number,
		                               .position = part->count };
	for (size_t done = 0; done < part->count; done += PIECE_BYTES)
		put_block(blocks, label, part->items + done,
		          HS_MIN(part->count - done, PIECE_BYTES), compressor);
}

void hs_put_heap_checkpoint(struct hs_byte_buffer *blocks, const struct hs_byte_buffer *heap,
                            const struct hs_compressor *compressor)
{
	put_part(blocks, HS_CHECKPOINT_HEAP, heap, compressor);
}

/* What the log's earlier blocks hold of events that have not had their turn. */
static void put_unread_records(struct hs_byte_buffer *blocks, const struct hs_lane *lane,
                               const struct hs_compressor *compressor)
{
	const struct hs_block_header label = { .kind = HS_BLOCK_EVENTS,
		                               .stream = lane->id,
		                               .position = hs_lane_position(lane) };
	if (lane->next < lane->end)
		put_block(blocks, label, lane->next, (size_t)(lane->end - lane->next), compressor);
	for (const struct hs_chunk *chunk = lane->first_waiting; chunk; chunk = chunk->next)
		put_stored(blocks, chunk->header, chunk->stored);
}

/* The earlier blocks that still matter are said again, so readers need no other way to learn it. */
static void put_standing_blocks(struct hs_byte_buffer *blocks, const struct hs_pass *pass,
                                const struct hs_compressor *compressor)
{
	hs_vector_for_each(place, &pass->live_places)
		put_block(
			blocks,
			(struct hs_block_header){ .kind = HS_BLOCK_BUFFER,
		                                  .stream = place->payload_bytes,
		                                  .position = place->payload_offset - HS_IN_FILE },
			NULL, 0, NULL);
	hs_vector_for_each(lane, &pass->lanes)
		put_unread_records(blocks, *lane, compressor);
	put_block(
		blocks,
		(struct hs_block_header){ .kind = HS_BLOCK_WATERMARK, .position = pass->watermark },
		NULL, 0, NULL);

	struct hs_end_record end = pass->ending.record;
	struct hs_fields fields = hs_fields_writing(compressor->output, compressor->output_bytes);
	hs_end_record_fields(&fields, &end);
	if (end.reason != HS_END_NONE)
		put_block(blocks, (struct hs_block_header){ .kind = HS_BLOCK_END },
		          compressor->output, (size_t)(fields.next - (uint8_t *)compressor->output),
		          NULL);
}

struct hs_byte_buffer hs_trace_make_checkpoint(const struct hs_trace *trace,
                                               const struct hs_byte_buffer *heap)
{
	hs_auto_free void *scratch = hs_resize(NULL, PIECE_BYTES, 1);
	const struct hs_compressor compressor = { ZSTD_createCCtx(), COMPRESSION_LEVEL, scratch,
		                                  PIECE_BYTES };
	if (!compressor.context)
		hs_out_of_memory();

	struct hs_byte_buffer blocks = { 0 }, lanes = hs_lane_states_write(trace);
	put_part(&blocks, HS_CHECKPOINT_HEAP, heap, &compressor);
	put_part(&blocks, HS_CHECKPOINT_LANES, &lanes, &compressor);
	put_standing_blocks(&blocks, &trace->pass, &compressor);
	hs_vector_free(&lanes);
	ZSTD_freeCCtx(compressor.context);
	return blocks;
}

#include "decoder/trace/rewrite.h"

#include <zstd.h>

#include "decoder/trace/checkpoint.h"
#include "decoder/trace/events.h"
#include "decoder/trace/state.h"

enum {
	/* Higher levels gain a tenth in size for several times the time. */
	COMPRESSION_LEVEL = 15
};

struct rewriter {
	struct hs_trace *trace;
	FILE *file;
	struct hs_compressor compressor;
	struct hs_hash_map wanted_by_lane; /* How many of its bytes were read. */
	struct hs_hash_map written_by_lane;
};

static void write_stored(struct rewriter *out, struct hs_block_header header, const void *stored)
{
	header.padding_bytes = 0;
	hs_block_header_seal(&header);
	fwrite(&header, sizeof(header), 1, out->file);
	if (header.stored_bytes > 0)
		fwrite(stored, header.stored_bytes, 1, out->file);
}

static void write_block(struct rewriter *out, struct hs_block_header label, const void *payload,
                        size_t size)
{
	struct hs_block block = hs_block_make(label, payload, size, &out->compressor);
	write_stored(out, block.header, block.stored);
}

/* Writes those of a lane's bytes that are new, and were read. */
static void write_records(struct rewriter *out, const struct hs_block_header *header,
                          const void *stored)
{
	const uint64_t *wanted = hs_hash_map_find(&out->wanted_by_lane, header->stream);
	uint64_t *written = hs_hash_map_put(&out->written_by_lane, header->stream, NULL);
	uint64_t end = HS_MIN(header->position + header->plain_bytes, wanted ? *wanted : 0);
	if (header->position > *written || end <= *written)
		return;

	if (header->coding == HS_CODING_ZSTD && end - *written == header->plain_bytes) {
		write_stored(out, *header, stored);
	} else {
		hs_auto_free uint8_t *plain = hs_resize(NULL, header->plain_bytes, 1);
		if (!hs_block_reader_unpack(out->trace->context.reader, header, stored, plain))
			return;
		const struct hs_block_header label = { .kind = HS_BLOCK_EVENTS,
			                               .stream = header->stream,
			                               .position = *written };
		write_block(out, label, plain + (*written - header->position), end - *written);
	}
	*written = end;
}

/* Its records become an EVENTS block. An unused LIVE block stays, for readers count them. */
static void take_live_block(struct rewriter *out, const struct hs_stored_block *block)
{
	static const uint8_t unused[sizeof(struct hs_live_buffer)];
	write_stored(out,
	             (struct hs_block_header){ .kind = HS_BLOCK_LIVE,
	                                       .coding = HS_CODING_MAPPED,
	                                       .stored_bytes = sizeof(unused),
	                                       .plain_bytes = sizeof(unused) },
	             unused);
	if (block->header.kind == HS_BLOCK_LIVE)
		hs_trace_copy_live_records(out->trace, block->offset, block->stored,
		                           block->header.stored_bytes);
}

static void copy_block(struct rewriter *out, const struct hs_stored_block *block, bool was_read)
{
	switch (block->header.kind) {
	case HS_BLOCK_EVENTS:
		/* A running process may since have moved here what was read from a LIVE block. */
		write_records(out, &block->header, block->stored);
		break;
	case HS_BLOCK_LIVE:
	case HS_BLOCK_BUFFER:
		take_live_block(out, block);
		break;
	case HS_BLOCK_PROCESS:
	case HS_BLOCK_CONTROL:
	case HS_BLOCK_RING:
	case HS_BLOCK_SYMBOLS:
	case HS_BLOCK_INHERITED:
		break;
	default:
		if (was_read)
			write_stored(out, block->header, block->stored);
	}
}

static bool copy_blocks(struct rewriter *out, struct hs_error *err)
{
	struct hs_trace *trace = out->trace;
	struct hs_pass *pass = &trace->pass;
	hs_vector_for_each(lane, &pass->lanes) {
		*hs_hash_map_put(&out->wanted_by_lane, (*lane)->id, NULL) = hs_lane_position(*lane);
		*hs_hash_map_put(&out->written_by_lane, (*lane)->id, NULL) =
			(*lane)->first_position;
	}
	if (!hs_block_reader_rewind(trace->context.reader, err))
		return false;

	struct hs_stored_block block;
	while (hs_block_reader_next(trace->context.reader, &block) == HS_BLOCK_READ)
		copy_block(out, &block, block.offset < pass->offset);
	hs_trace_repeat_live_copies(trace);
	hs_trace_sort_live_copies(trace);
	hs_vector_for_each(copy, &pass->live_copies)
		write_records(out, &(*copy)->header, (*copy)->stored);

	const struct hs_hash_entry *wanted;
	for (size_t at = 0; (wanted = hs_hash_map_next(&out->wanted_by_lane, &at));) {
		if (*hs_hash_map_put(&out->written_by_lane, wanted->key, NULL) < wanted->value &&
		    !hs_ending_is_broken(&pass->ending))
			return hs_fail(err, "'%s' changed while it was being packed\nTry again.",
			               trace->path);
	}
	return true;
}

static void write_slim_block(struct rewriter *out, struct hs_slim_writer *slim, uint64_t number)
{
	struct hs_byte_buffer payload = hs_slim_writer_flush(slim);
	write_block(out, (struct hs_block_header){ .kind = HS_BLOCK_SLIM, .position = number },
	            payload.items, payload.count);
	hs_vector_free(&payload);
}

static void write_end(struct rewriter *out, struct hs_end_record record)
{
	if (record.reason == HS_END_NONE)
		return;
	size_t room = record.detail.size + HS_KIB;
	hs_auto_free uint8_t *payload = hs_alloc(room, 1);
	struct hs_fields fields = hs_fields_writing(payload, room);
	hs_end_record_fields(&fields, &record);
	write_block(out, (struct hs_block_header){ .kind = HS_BLOCK_END }, payload,
	            (size_t)(fields.next - payload));
}

static void copy_heap_checkpoint(struct rewriter *out)
{
	struct hs_byte_buffer heap = hs_trace_take_checkpoint(out->trace), blocks = { 0 };
	hs_put_heap_checkpoint(&blocks, &heap, &out->compressor);
	if (blocks.count > 0)
		fwrite(blocks.items, blocks.count, 1, out->file);
	hs_vector_free(&blocks);
	hs_vector_free(&heap);
}

static bool write_slim(struct rewriter *out, const struct hs_hash_map *inherited,
                       struct hs_error *err)
{
	struct hs_trace *trace = out->trace;
	const struct hs_end_record end = hs_trace_ending(trace)->record;
	hs_trace_on_other_block(trace, NULL, NULL);
	if (!hs_trace_rewind(trace, err))
		return false;
	copy_heap_checkpoint(out);

	struct hs_slim_writer *slim = hs_slim_writer_new(
		hs_trace_backtraces(trace), trace->process.sample_bytes != 0, inherited);
	hs_auto_free struct hs_batch *batch = hs_new(struct hs_batch);
	uint64_t number = 0;
	while (hs_trace_read(trace, batch)) {
		for (size_t i = 0; i < batch->count; i++) {
			if (hs_slim_writer_add(slim, batch, &batch->events[i]) >=
			    HS_PACKED_BLOCK_BYTES)
				write_slim_block(out, slim, number++);
		}
	}
	hs_slim_writer_end(slim);
	write_slim_block(out, slim, number);
	hs_slim_writer_free(slim);
	write_end(out, end);
	return true;
}

static void write_front(struct rewriter *out, const struct hs_packing *packing)
{
	const struct hs_file_header file_header = hs_file_header_make();
	fwrite(&file_header, sizeof(file_header), 1, out->file);

	enum hs_ending_kind ending = hs_trace_ending(out->trace)->kind;
	const struct hs_block_header label = {
		.kind = HS_BLOCK_PROCESS,
		.stream = packing->flags | HS_PACKED |
		          (ending == HS_ENDING_CUT_SHORT ? HS_PACKED_CUT_SHORT : 0) |
		          (ending == HS_ENDING_DAMAGED ? HS_PACKED_DAMAGED : 0),
		.position = packing->front.count,
	};
	write_block(out, label, out->trace->process_payload.items,
	            out->trace->process_payload.count);
	hs_vector_for_each(block, &packing->front)
		write_block(out, (struct hs_block_header){ .kind = (uint8_t)block->kind },
		            block->payload.items, block->payload.count);
}

bool hs_trace_rewrite(struct hs_trace *trace, const struct hs_packing *packing,
                      const struct hs_hash_map *inherited, FILE *file, struct hs_error *err)
{
	hs_auto_free void *scratch = hs_resize(NULL, HS_BLOCK_MAX_BYTES, 1);
	struct rewriter out = {
		.trace = trace,
		.file = file,
		.compressor = { ZSTD_createCCtx(), COMPRESSION_LEVEL, scratch, HS_BLOCK_MAX_BYTES },
	};
	if (!out.compressor.context)
		hs_out_of_memory();

	write_front(&out, packing);
	bool done = packing->flags & HS_PACKED_SLIM ? write_slim(&out, inherited, err)
	                                            : copy_blocks(&out, err);
	ZSTD_freeCCtx(out.compressor.context);
	hs_hash_map_free(&out.wanted_by_lane);
	hs_hash_map_free(&out.written_by_lane);
	return done;
}

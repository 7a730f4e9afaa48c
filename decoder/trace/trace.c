#include "decoder/trace/trace.h"

#include <errno.h>

#include "decoder/trace/state.h"

static bool parse_process(struct hs_trace *trace, const struct hs_stored_block *block)
{
	hs_auto_free uint8_t *payload = hs_alloc(block->header.plain_bytes, 1);
	if (block->header.kind != HS_BLOCK_PROCESS ||
	    !hs_block_reader_unpack(trace->context.reader, &block->header, block->stored, payload))
		return false;

	hs_buffer_bytes(&trace->process_payload, payload, block->header.plain_bytes);
	trace->packing.flags = block->header.stream;
	trace->front_blocks_due = block->header.position;

	struct hs_process_record *process = &trace->process;
	struct hs_fields fields = hs_fields_reading(payload, block->header.plain_bytes);
	hs_process_record_fields(&fields, process);

	struct hs_text *texts[] = { &process->boot_id,        &process->host,
		                    &process->tracer_version, &process->executable,
		                    &process->arguments,      &process->directory,
		                    &process->allocator,      &process->parent_trace,
		                    &process->unpatched };
	for (size_t i = 0; i < HS_COUNT_OF(texts); i++)
		hs_trace_keep_text(trace, texts[i]);
	return !fields.failed;
}

static enum hs_refusal read_process(struct hs_trace *trace, struct hs_error *err)
{
	struct hs_stored_block block;
	enum hs_block_status status = hs_block_reader_next(trace->context.reader, &block);
	if (status == HS_BLOCK_READ && parse_process(trace, &block)) {
		trace->pass.offset = hs_stored_block_end(&block);
		return HS_REFUSAL_NONE;
	}
	if (status == HS_BLOCK_READ_ERROR) {
		hs_fail(err, "cannot read '%s': %s", trace->path, strerror(errno));
		return HS_REFUSAL_UNREADABLE;
	}
	bool is_cut = status == HS_BLOCK_NO_MORE || status == HS_BLOCK_CUT;
	hs_fail(err,
	        "'%s' has a damaged header\n"
	        "The block that describes the process is %s. If it is a copy, copy it again.",
	        trace->path, is_cut ? "cut short" : "not intact");
	return HS_REFUSAL_DAMAGED_HEADER;
}

/* Reads the SYMBOLS and INHERITED blocks that the PROCESS block announces. */
static void read_front(struct hs_trace *trace)
{
	/* The front ends with the first events, whatever the PROCESS block claims. */
	for (; trace->front_blocks_due > 0 && trace->pass.gap_rule == HS_GAP_READ_ON &&
	       !trace->pass.slim && trace->pass.lanes.count == 0;
	     trace->front_blocks_due--)
		hs_trace_read_on(trace);
	trace->front_blocks_due = 0;
}

void hs_trace_begin_pass(struct hs_trace *trace)
{
	trace->context.time_us = 0;
	trace->pass.ending.record.detail = hs_text_of(NULL);
	trace->pass.offset_goal = hs_byte_reader_size(trace->input);
}

void hs_trace_drop_pass(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	hs_vector_for_each(lane, &pass->lanes)
		hs_lane_free(*lane, &trace->context);
	hs_vector_for_each(copy, &pass->live_copies)
		hs_chunk_free(&trace->context, *copy);
	hs_vector_free(&pass->lanes);
	hs_vector_free(&pass->waiting);
	hs_vector_free(&pass->live_places);
	hs_vector_free(&pass->live_copies);
	hs_hash_map_free(&pass->lane_by_id);
	hs_slim_reader_free(pass->slim);
	for (size_t i = 0; i < HS_CHECKPOINT_PARTS; i++)
		hs_vector_free(&pass->checkpoint[i].bytes);
	*pass = (struct hs_pass){ 0 };
}

struct hs_trace *hs_trace_open(const char *path, struct hs_open_options options,
                               struct hs_error *err)
{
	struct hs_block_reader *reader = hs_block_reader_open(path, options, err);
	if (!reader)
		return NULL;

	struct hs_trace *trace = hs_new(struct hs_trace);
	trace->path = hs_strdup(path);
	trace->input = hs_block_reader_input(reader);
	trace->context.reader = reader;
	trace->in_steps = options.in_steps;
	trace->stamp_limit = trace->pause_stamp = UINT64_MAX;

	enum hs_refusal refusal = read_process(trace, err);
	if (options.refusal)
		*options.refusal = refusal;
	if (refusal != HS_REFUSAL_NONE) {
		hs_trace_close(trace);
		return NULL;
	}
	trace->context.backtraces.is_tree = true;
	for (uint32_t root = 0; root < HS_BACKTRACE_ROOTS; root++)
		hs_pair_table_id(&trace->context.backtraces, UINT32_MAX, root);
	hs_trace_begin_pass(trace);
	read_front(trace);
	return trace;
}

void hs_trace_close(struct hs_trace *trace)
{
	if (!trace)
		return;
	hs_trace_drop_pass(trace);
	hs_vector_for_each(copy, &trace->first_live_copies)
		hs_chunk_free(&trace->context, *copy);
	hs_vector_free(&trace->first_live_copies);
	hs_hash_map_free(&trace->position_limit_by_lane);
	hs_pair_table_free(&trace->context.backtraces);
	hs_block_reader_close(trace->context.reader);
	hs_vector_for_each(text, &trace->texts)
		free(*text);
	hs_vector_free(&trace->texts);
	hs_vector_free(&trace->process_payload);
	hs_packing_free(&trace->packing);
	free(trace->path);
	free(trace);
}

const char *hs_trace_path(const struct hs_trace *trace)
{
	return trace->path;
}

const struct hs_process_record *hs_trace_process(const struct hs_trace *trace)
{
	return &trace->process;
}

const struct hs_packing *hs_trace_packing(const struct hs_trace *trace)
{
	return &trace->packing;
}

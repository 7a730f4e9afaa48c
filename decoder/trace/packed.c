/* decoder/trace/packed.c: reading the blocks that `heapscribe pack` writes. */
#include "decoder/trace/slim.h"
#include "decoder/trace/state.h"

void hs_trace_read_front(struct hs_trace *trace)
{
	/* The front ends with the first events, whatever the PROCESS block claims. */
	for (; trace->front_blocks_due > 0 && trace->pass.gap_rule == HS_GAP_READ_ON &&
	       !trace->pass.slim && trace->pass.lanes.count == 0;
	     trace->front_blocks_due--)
		hs_trace_read_on(trace);
	trace->front_blocks_due = 0;
}

const char *hs_trace_take_packed_block(struct hs_trace *trace, const struct hs_stored_block *block)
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

void hs_trace_read_slim(struct hs_trace *trace, struct hs_batch *batch)
{
	struct hs_pass *pass = &trace->pass;
	while (!pass->done) {
		if (pass->slim && !hs_slim_reader_read(pass->slim, batch)) {
			hs_trace_break(trace, HS_ENDING_DAMAGED, pass->offset,
			               "a record is malformed");
			pass->done = true;
		} else if (batch->count > 0) {
			return;
		} else if (pass->gap_rule == HS_GAP_READ_ON) {
			hs_trace_read_on(trace);
		} else {
			pass->done = true;
		}
	}
}

void hs_trace_recall_break(struct hs_trace *trace)
{
	uint32_t flags = trace->packing.flags;
	if (flags & (HS_PACKED_CUT_SHORT | HS_PACKED_DAMAGED))
		hs_trace_break(trace,
		               flags & HS_PACKED_DAMAGED ? HS_ENDING_DAMAGED : HS_ENDING_CUT_SHORT,
		               trace->pass.offset, "it was so before it was packed");
	else if (flags && trace->pass.ending.kind == HS_ENDING_RUNNING)
		/* The process may run, but not into this. */
		trace->pass.ending.kind = HS_ENDING_LACKING;
}

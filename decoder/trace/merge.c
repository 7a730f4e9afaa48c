/* decoder/trace/merge.c: takes the lanes' events by rising stamp. */
#include "decoder/trace/state.h"

void hs_pass_add_waiting(struct hs_pass *pass, struct hs_lane *lane)
{
	const struct hs_waiting_lane added = { .stamp = hs_lane_next_stamp(lane), .lane = lane };
	hs_vector_push(&pass->waiting, added);

	struct hs_waiting_lane *heap = pass->waiting.items;
	size_t at = pass->waiting.count - 1;
	for (; at > 0 && heap[(at - 1) / 2].stamp > added.stamp; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = added;
}

static void replace_first_waiting(struct hs_pass *pass, struct hs_waiting_lane moved)
{
	struct hs_waiting_lane *heap = pass->waiting.items;
	size_t at = 0;
	for (size_t child = 1; child < pass->waiting.count; child = 2 * at + 1) {
		child += child + 1 < pass->waiting.count &&
		         heap[child + 1].stamp < heap[child].stamp;
		if (heap[child].stamp >= moved.stamp)
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = moved;
}

/* Is it known that no event before the lowest one at hand is still to come? */
static bool may_take_first(const struct hs_pass *pass)
{
	if (pass->waiting.count == 0)
		return false;
	if (pass->gap_rule == HS_GAP_PASS_TO_NOTED)
		return pass->lanes_before_noted > 0;
	if (pass->gap_rule == HS_GAP_PASS)
		return true;
	if (pass->gap_rule != HS_GAP_JUDGE && pass->watermark < pass->unsettled_below)
		return false;

	/* No two events share a stamp, so the next one is safe even where stamps are not dense. */
	uint64_t stamp = pass->waiting.items[0].stamp;
	return stamp <= pass->last_stamp + 1 || stamp < pass->watermark;
}

HS_COLD static void stop_at_damage(struct hs_trace *trace, const struct hs_chunk *chunk,
                                   const char *problem)
{
	/* This is what stops the events, whatever reading ahead has met. */
	trace->pass.ending.kind = HS_ENDING_LACKING;
	hs_trace_break(trace, HS_ENDING_DAMAGED, chunk->offset, problem);
	trace->pass.done = true;
}

static bool open_next_chunk(struct hs_trace *trace, struct hs_lane *lane)
{
	if (trace->context.held_bytes > HS_MAX_HELD_BYTES)
		stop_at_damage(trace, lane->first_waiting, HS_TOO_MUCH_HELD);
	else if (!hs_lane_advance(lane, &trace->context))
		stop_at_damage(trace, lane->first_waiting, "a block does not decompress");
	return !trace->pass.done;
}

/* Takes what the first lane has before another lane's turn can come. */
static void take_run(struct hs_trace *trace, struct hs_batch *batch)
{
	struct hs_pass *pass = &trace->pass;
	struct hs_lane *lane = pass->waiting.items[0].lane;
	uint64_t first_stamp = hs_lane_next_stamp(lane);
	if (hs_unlikely(first_stamp >= trace->stamp_limit)) {
		pass->last_stamp = first_stamp - 1;
		pass->done = true;
		return;
	}
	if (lane->next == lane->end && !open_next_chunk(trace, lane))
		return;

	size_t room = HS_MIN(HS_BATCH_EVENTS - batch->count, trace->stamp_limit - first_stamp);
	bool before_noted = false;
	if (hs_unlikely(pass->gap_rule == HS_GAP_PASS_TO_NOTED)) {
		room = 1;
		before_noted = hs_lane_position(lane) < lane->noted_position;
	}

	if (!hs_lane_decode(lane, &trace->context, batch, room)) {
		stop_at_damage(trace, lane->open,
		               trace->context.backtraces.pairs.count > HS_MAX_BACKTRACES
		                       ? "it has more than 2^27 distinct frames"
		                       : "a record is malformed");
		return;
	}
	pass->last_stamp = HS_MAX(pass->last_stamp, lane->stamp);
	pass->lanes_before_noted -= before_noted && hs_lane_position(lane) >= lane->noted_position;

	if (hs_lane_has_bytes(lane)) {
		replace_first_waiting(pass,
		                      (struct hs_waiting_lane){ hs_lane_next_stamp(lane), lane });
	} else {
		hs_lane_advance(lane, &trace->context);
		replace_first_waiting(pass, pass->waiting.items[--pass->waiting.count]);
	}
}

bool hs_trace_read(struct hs_trace *trace, struct hs_batch *batch)
{
	struct hs_pass *pass = &trace->pass;
	batch->count = 0;
	batch->has_note = false;

	if (trace->packing.flags & HS_PACKED_SLIM) {
		hs_trace_read_slim(trace, batch);
		if (batch->count > 0)
			return true;
	}
	while (!pass->done && batch->count < HS_BATCH_EVENTS && !batch->has_note) {
		if (may_take_first(pass))
			take_run(trace, batch);
		else if (batch->count > 0)
			break; /* Reading a pipe may take any time. */
		else if (pass->gap_rule == HS_GAP_READ_ON &&
		         pass->last_stamp + 1 < trace->stamp_limit)
			hs_trace_read_on(trace);
		else if (pass->gap_rule == HS_GAP_JUDGE && pass->waiting.count > 0)
			hs_trace_judge_gaps(trace);
		else
			pass->done = true;
	}
	if (batch->count == 0) {
		hs_trace_recall_break(trace);
		hs_trace_audit_stamps(trace);
	}
	return batch->count > 0;
}

/* decoder/trace/events.c: takes the lanes' events by rising stamp. */
#include "decoder/trace/events.h"

#include "decoder/trace/state.h"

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
	/* Replace any problem that reading ahead has met: this one comes first among the events. */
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
	if (hs_unlikely(first_stamp >= trace->pause_stamp)) {
		pass->is_paused = true;
		return;
	}
	if (lane->next == lane->end && !open_next_chunk(trace, lane))
		return;

	size_t room = HS_MIN(HS_BATCH_EVENTS - batch->count,
	                     HS_MIN(trace->stamp_limit, trace->pause_stamp) - first_stamp);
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

/* hs_trace_read() for a slim trace, given an empty batch. */
static void read_slim(struct hs_trace *trace, struct hs_batch *batch)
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

/* After the last event: the packed copy of a broken trace is whole, but must not seem so. */
static void restore_original_ending(struct hs_trace *trace)
{
	uint32_t flags = trace->packing.flags;
	if (flags & (HS_PACKED_CUT_SHORT | HS_PACKED_DAMAGED))
		hs_trace_break(trace,
		               flags & HS_PACKED_DAMAGED ? HS_ENDING_DAMAGED : HS_ENDING_CUT_SHORT,
		               trace->pass.offset, "it was so before it was packed");
	else if (flags && trace->pass.ending.kind == HS_ENDING_RUNNING)
		/* The process may still run, but it does not write to a packed copy. */
		trace->pass.ending.kind = HS_ENDING_LACKING;
}

bool hs_trace_read(struct hs_trace *trace, struct hs_batch *batch)
{
	struct hs_pass *pass = &trace->pass;
	batch->count = 0;
	batch->has_note = pass->is_paused = false;

	if (trace->packing.flags & HS_PACKED_SLIM) {
		read_slim(trace, batch);
		if (batch->count > 0)
			return true;
	}
	while (!pass->done && !pass->is_paused && batch->count < HS_BATCH_EVENTS &&
	       !batch->has_note) {
		if (may_take_first(pass))
			take_run(trace, batch);
		else if (batch->count > 0)
			break; /* Hand these out first: a read from a pipe may block. */
		else if (pass->gap_rule == HS_GAP_READ_ON &&
		         pass->last_stamp + 1 < trace->stamp_limit)
			hs_trace_read_on(trace);
		else if (pass->gap_rule == HS_GAP_JUDGE && pass->waiting.count > 0)
			hs_trace_judge_gaps(trace);
		else
			pass->done = true;
	}
	pass->is_paused &= batch->count == 0;
	if (batch->count == 0 && !pass->is_paused) {
		restore_original_ending(trace);
		hs_trace_audit_stamps(trace);
	}
	return batch->count > 0;
}

bool hs_trace_reached_its_limit(const struct hs_trace *trace)
{
	const struct hs_pass *pass = &trace->pass;
	if (pass->last_stamp + 1 >= trace->stamp_limit)
		return true;
	if (hs_ending_is_broken(&pass->ending) || pass->ending.record.reason == HS_END_STOPPED)
		return false;
	return !trace->process.dense_stamps ||
	       pass->last_stamp + 1 + hs_trace_excusable_gaps(trace) >= trace->stamp_limit;
}

/* A lane's bytes never change, so the same length of each gives the same events. */
static void remember_extent(struct hs_trace *trace)
{
	hs_auto_free struct hs_batch *unread = hs_new(struct hs_batch);
	while (hs_trace_read(trace, unread))
		continue;

	hs_vector_for_each(lane, &trace->pass.lanes)
		*hs_hash_map_put(&trace->position_limit_by_lane, (*lane)->id, NULL) =
			hs_lane_position(*lane);
	trace->first_ending = trace->pass.ending;
	trace->first_last_stamp = trace->pass.last_stamp;
	trace->repeats = true;
}

bool hs_trace_rewind(struct hs_trace *trace, struct hs_error *err)
{
	bool input_ended = trace->pass.gap_rule != HS_GAP_READ_ON;
	bool may_grow =
		!hs_ending_is_broken(&trace->pass.ending) && hs_byte_reader_is_file(trace->input);
	if (input_ended && may_grow && !trace->repeats)
		remember_extent(trace);

	if (!hs_block_reader_rewind(trace->context.reader, err))
		return false;
	hs_trace_drop_pass(trace);
	hs_trace_begin_pass(trace);
	return true;
}

static bool has_passed_gap(const struct hs_pass *pass)
{
	uint64_t events = 0;
	hs_vector_for_each(lane, &pass->lanes)
		events += (*lane)->events;
	return events < pass->last_stamp;
}

bool hs_trace_follow(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	if (!pass->done || pass->ending.kind != HS_ENDING_RUNNING || trace->repeats ||
	    !hs_byte_reader_is_file(trace->input))
		return false;
	pass->done = false;
	pass->gap_rule = HS_GAP_READ_ON;
	/* A single lane has no watermarks, so waiting for one would hoard all that is read. */
	pass->unsettled_below = !trace->in_steps && has_passed_gap(pass) ? pass->last_stamp : 0;
	pass->blocks_in_step = 0;
	trace->is_followed = true;
	if (hs_byte_reader_ring(trace->input))
		hs_ring_reader_drop_copy(hs_byte_reader_ring(trace->input));
	pass->offset_goal = hs_byte_reader_size(trace->input);
	return true;
}

const struct hs_ending *hs_trace_ending(const struct hs_trace *trace)
{
	return trace->repeats && !hs_ending_is_broken(&trace->pass.ending) ? &trace->first_ending
	                                                                   : &trace->pass.ending;
}

const struct hs_pair_table *hs_trace_backtraces(const struct hs_trace *trace)
{
	return &trace->context.backtraces;
}

void hs_trace_on_other_block(struct hs_trace *trace, hs_block_handler *handler, void *context)
{
	trace->other_block_handler = handler;
	trace->other_block_context = context;
}

void hs_trace_end_before(struct hs_trace *trace, uint64_t stamp)
{
	trace->stamp_limit = stamp;
}

void hs_trace_pause_before(struct hs_trace *trace, uint64_t stamp)
{
	trace->pause_stamp = stamp;
	trace->pass.is_paused = false;
}

bool hs_trace_is_paused(const struct hs_trace *trace)
{
	return trace->pass.is_paused;
}

void hs_trace_progress(const struct hs_trace *trace, uint64_t *read_bytes, uint64_t *total_bytes)
{
	*read_bytes = hs_byte_reader_progress(trace->input);
	*total_bytes = hs_byte_reader_size(trace->input);
}

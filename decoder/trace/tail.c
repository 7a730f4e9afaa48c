/*
 * decoder/trace/tail.c: the end of the input: the LIVE blocks, and whether anything is missing.
 *
 * A lane's newest events are only in its LIVE block, which the tracer rewrites in place. So those
 * blocks join the lanes when the appended blocks have run out.
 *
 * Events are taken by rising stamp. A gap is a stamp that no lane has and no watermark has passed.
 * Its event may be in a block still to come, or in one that was lost, or its thread may have died
 * inside the hook. Only the last kind is safe to pass over: after a lost free, the events that
 * follow would give a wrong heap. The pass's `gap_rule` is the state that says which to assume,
 * and may_take_first() in events.c obeys it.
 *
 *   state          at a gap                     goes to
 *   READ_ON        read another block           JUDGE, when the input ends and is not changing
 *                                               PASS_TO_NOTED, when it ends but is changing
 *                                               STOP, when the reader has fallen far behind, or
 *                                               has made one of a keeper's steps
 *   JUDGE          count all the gaps ahead     PASS, if dying threads can account for them
 *                                               STOP, if not
 *   PASS           pass over it
 *   PASS_TO_NOTED  pass over it, until each lane is where it ended at the first of two looks
 *   STOP           end the events
 *
 * A pass begins in READ_ON. Damage or a missing block leads from any state to STOP, through
 * hs_trace_break(). The one way back is hs_trace_follow(), which returns to READ_ON for a process
 * that still runs. docs/reference/trace-format.md, "Reading in order", specifies the rules.
 */
#include <sched.h>

#include "decoder/trace/state.h"

enum {
	/* A LIVE block fails its check only if it is reused during the moment of our read. */
	LIVE_READ_ATTEMPTS = 50,
	/* A reader that has fallen this far behind stops, for it might never catch up. */
	MAX_LAG_BYTES = 8 << 20,
	/* A tight loop's events take almost no room. */
	MAX_LAG_STAMPS = 8 << 20,
	BLOCKS_PER_STEP = 2,
	/* A thread that dies inside realloc has taken two stamps. */
	STAMPS_PER_DYING_THREAD = 2,
};

/* The length comes first: the records below it were complete before it was published. */
static bool read_live_block(struct hs_trace *trace, const struct hs_live_place *place)
{
	struct hs_live_buffer head;
	if (place->payload_bytes < sizeof(head) ||
	    hs_byte_reader_read(trace->input, place->payload_offset, &head, sizeof(head)) !=
	            HS_BLOCK_READ)
		return false;
	uint32_t size = (uint32_t)head.published;
	if (size > place->payload_bytes - sizeof(head))
		return false;

	hs_auto_free uint8_t *payload = hs_resize(NULL, sizeof(head) + size, 1);
	memcpy(payload, &head, sizeof(head));
	if (hs_byte_reader_read(trace->input, place->payload_offset + sizeof(head),
	                        payload + sizeof(head), size) != HS_BLOCK_READ)
		return false;
	return hs_trace_copy_live_records(trace, place->block_offset, payload, sizeof(head) + size);
}

static struct hs_chunk *copy_of(struct hs_trace *trace, const struct hs_chunk *chunk)
{
	return hs_chunk_new(&trace->context, &chunk->header, chunk->offset, chunk->stored);
}

void hs_trace_repeat_live_copies(struct hs_trace *trace)
{
	hs_vector_for_each(copy, &trace->first_live_copies)
		hs_vector_push(&trace->pass.live_copies, copy_of(trace, *copy));
}

/*
 * A block that the tracer is reusing fails its check for a moment; one that keeps failing is bad.
 */
static void read_live_blocks(struct hs_trace *trace)
{
	if (trace->repeats && hs_byte_reader_ring(trace->input)) {
		hs_trace_repeat_live_copies(trace);
		return;
	}
	hs_vector_for_each(place, &trace->pass.live_places) {
		for (int attempt = 1; !read_live_block(trace, place); attempt++) {
			if (attempt == LIVE_READ_ATTEMPTS) {
				hs_pass_note_bad_live_block(&trace->pass, place->block_offset);
				return;
			}
			sched_yield();
		}
	}
}

static int compare_positions(const void *left, const void *right)
{
	uint64_t a = (*(struct hs_chunk *const *)left)->header.position;
	uint64_t b = (*(struct hs_chunk *const *)right)->header.position;
	return (a > b) - (a < b);
}

void hs_trace_sort_live_copies(struct hs_trace *trace)
{
	hs_vector_sort(&trace->pass.live_copies, compare_positions);
}

/*
 * A lane can have copies from two buffers, so they go in by position. One that starts beyond its
 * lane's end shows that the EVENTS blocks between are missing.
 */
static void add_live_copies(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	bool saves = hs_byte_reader_ring(trace->input) && !trace->repeats && !trace->is_followed;
	hs_trace_sort_live_copies(trace);
	hs_vector_for_each(copy, &pass->live_copies) {
		if (saves)
			hs_vector_push(&trace->first_live_copies, copy_of(trace, *copy));
		if (!hs_trace_add_chunk(trace, *copy))
			hs_trace_break(trace, HS_ENDING_CUT_SHORT, pass->offset,
			               "its last blocks are missing");
	}
	pass->live_copies.count = 0;
}

/*
 * Reads a file's LIVE blocks, and then the blocks that have been appended. In this order, whatever
 * left a LIVE block before it was read is found in an EVENTS block.
 */
static void look_at_file(struct hs_trace *trace)
{
	read_live_blocks(trace);
	uint64_t size = hs_byte_reader_size(trace->input);
	while (trace->pass.offset < size && hs_trace_feed(trace) == HS_BLOCK_READ)
		continue;
	add_live_copies(trace);
}

/*
 * The lanes of a running process cannot be read at one instant, so one look may see an event and
 * miss an earlier one that it depends on. That earlier one was published before the first look
 * ended, so the second finds it. Everything up to the ends noted after the first look can then be
 * taken in order. Says whether the file was seen to change.
 */
static bool look_at_file_twice(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	look_at_file(trace);
	if (pass->gap_rule != HS_GAP_READ_ON)
		return false;

	pass->lanes_before_noted = 0;
	hs_vector_for_each(lane, &pass->lanes) {
		(*lane)->noted_position = (*lane)->end_position;
		pass->lanes_before_noted += hs_lane_has_bytes(*lane);
	}
	look_at_file(trace);

	hs_vector_for_each(lane, &pass->lanes) {
		if ((*lane)->end_position != (*lane)->noted_position)
			return true;
	}
	return false;
}

static void end_input(struct hs_trace *trace, enum hs_ending_kind kind, enum hs_gap_rule rule)
{
	trace->pass.ending.kind = kind;
	trace->pass.ending.offset = trace->pass.offset;
	trace->pass.gap_rule = rule;
}

/* A LIVE block is all zeroes until its write has returned. */
static bool is_unused_live_block(struct hs_trace *trace, const struct hs_block_header *header)
{
	uint64_t start = trace->pass.offset + sizeof(*header) + header->padding_bytes;
	uint8_t bytes[2 * sizeof(struct hs_live_buffer)] = { 0 }, zeroes[sizeof(bytes)] = { 0 };
	hs_byte_reader_read(trace->input, start, bytes, sizeof(bytes));
	return memcmp(bytes, zeroes, sizeof(bytes)) == 0;
}

/*
 * A kill, or another thread's exit, can stop a write halfway. Says whether the partial block at the
 * file's end is such a one, and holds nothing that the LIVE blocks have not given.
 */
static bool ends_in_torn_write(struct hs_trace *trace)
{
	const struct hs_pass *pass = &trace->pass;
	struct hs_block_header header;
	if (!trace->process.dense_stamps || hs_byte_reader_read(trace->input, pass->offset, &header,
	                                                        sizeof(header)) != HS_BLOCK_READ)
		return false;
	if (header.kind == HS_BLOCK_LIVE)
		return is_unused_live_block(trace, &header);

	const uint64_t *lane = hs_hash_map_find(&pass->lane_by_id, header.stream);
	return header.kind == HS_BLOCK_EVENTS && lane &&
	       header.position + header.plain_bytes <= pass->lanes.items[*lane]->end_position;
}

/* Looking for the process in containers is slow, so that is done only for a trace with no END. */
static bool is_running(const struct hs_trace *trace)
{
	return trace->pass.ending.record.reason == HS_END_NONE
	               ? hs_process_local_pid(&trace->process) != 0
	               : hs_process_is_running(&trace->process);
}

/* For when no whole block is left. Adds the LIVE blocks, sets the ending, and leaves READ_ON. */
static void finish(struct hs_trace *trace, bool ends_inside_block)
{
	struct hs_pass *pass = &trace->pass;
	bool is_file = hs_byte_reader_is_file(trace->input);
	bool has_live_blocks = pass->live_places.count > 0;

	/*
	 * Ask before reading: if the process is gone by then, what is read next is final. A pipe
	 * ends only when its writer does, but a file that is sent through one may be of a running
	 * process.
	 */
	bool running = (is_file || has_live_blocks) && is_running(trace);
	bool changing = false;
	if (is_file) {
		changing = look_at_file_twice(trace);
		ends_inside_block = pass->offset < hs_byte_reader_size(trace->input) &&
		                    !ends_in_torn_write(trace);
	} else {
		add_live_copies(trace);
	}
	if (pass->has_bad_live_block)
		hs_trace_break(trace, HS_ENDING_DAMAGED, pass->bad_live_offset,
		               "the check of a thread's newest events fails");
	/* Any damage that was found has set the ending already. */
	if (pass->gap_rule != HS_GAP_READ_ON)
		return;

	enum hs_gap_rule rule = changing ? HS_GAP_PASS_TO_NOTED : HS_GAP_JUDGE;
	uint32_t reason = pass->ending.record.reason;
	/*
	 * A partial last block means a cut file, unless it may still be being written, the tracer
	 * said that it stopped, or an earlier pass has judged the ending already.
	 */
	if (reason == HS_END_NONE && (running || changing)) {
		end_input(trace, HS_ENDING_RUNNING, rule);
	} else if (ends_inside_block && !trace->repeats && !running && reason != HS_END_STOPPED) {
		hs_trace_break(trace, HS_ENDING_CUT_SHORT, pass->offset, "it ends inside a block");
		/* It may be a torn write all the same, and the LIVE blocks then have the rest. */
		if (has_live_blocks && trace->process.dense_stamps)
			pass->gap_rule = HS_GAP_JUDGE;
	} else {
		end_input(trace, reason == HS_END_NONE ? HS_ENDING_LACKING : HS_ENDING_RECORDED,
		          rule);
	}
}

/*
 * Has a running process written much more than there was when reading began? A repeated pass, or
 * one with a stamp limit, has an end of its own.
 */
static bool has_fallen_behind(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	if (pass->offset <= pass->offset_goal)
		pass->stamp_at_goal = pass->last_stamp;
	return hs_byte_reader_is_file(trace->input) && !trace->repeats &&
	       trace->stamp_limit == UINT64_MAX &&
	       (pass->offset > pass->offset_goal + MAX_LAG_BYTES ||
	        pass->last_stamp > pass->stamp_at_goal + MAX_LAG_STAMPS) &&
	       is_running(trace);
}

/* A reader that is overtaken beyond what there was when it began has merely fallen behind. */
static void end_as_overwritten(struct hs_trace *trace)
{
	trace->was_overtaken = trace->is_followed;
	if (trace->is_followed || trace->pass.offset >= trace->pass.offset_goal)
		end_input(trace, HS_ENDING_RUNNING, HS_GAP_STOP);
	else
		hs_trace_break(trace, HS_ENDING_DAMAGED, trace->pass.offset,
		               "--keep had overwritten its next events before they were read");
}

static bool has_ended_step(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	return trace->in_steps &&
	       ((pass->is_past_front && pass->blocks_in_step++ >= BLOCKS_PER_STEP) ||
	        pass->offset >= pass->offset_goal);
}

void hs_trace_read_on(struct hs_trace *trace)
{
	if (has_ended_step(trace) || has_fallen_behind(trace)) {
		end_input(trace, HS_ENDING_RUNNING, HS_GAP_STOP);
		return;
	}
	enum hs_block_status status = hs_trace_feed(trace);
	if (status == HS_BLOCK_NO_MORE || status == HS_BLOCK_CUT)
		finish(trace, status == HS_BLOCK_CUT);
	if (status == HS_BLOCK_OVERWRITTEN)
		end_as_overwritten(trace);

	/* LIVE blocks before the damage are intact, and hold all the events of a short run. */
	if (status == HS_BLOCK_DAMAGED) {
		if (hs_byte_reader_is_file(trace->input))
			read_live_blocks(trace);
		add_live_copies(trace);
	}
}

uint64_t hs_trace_excusable_gaps(const struct hs_trace *trace)
{
	const struct hs_pass *pass = &trace->pass;
	/* A thread that died in its first event has a LIVE block, but no lane yet. */
	return STAMPS_PER_DYING_THREAD * HS_MAX(pass->lanes.count, pass->live_places.count);
}

/* How many stamps, up to the last one that is waiting, belong to no waiting event. */
static uint64_t count_gaps_ahead(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	uint64_t events = 0, last_stamp = pass->last_stamp;
	hs_vector_for_each(waiting, &pass->waiting) {
		uint64_t stamp = hs_lane_count_ahead(waiting->lane, &trace->context, &events);
		last_stamp = HS_MAX(last_stamp, stamp);
	}
	uint64_t stamps = last_stamp - pass->last_stamp;
	return stamps - HS_MIN(events, stamps);
}

static void break_for_gaps(struct hs_trace *trace)
{
	hs_trace_break(trace, HS_ENDING_CUT_SHORT, trace->pass.offset,
	               "some of its events are missing");
}

void hs_trace_judge_gaps(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	/* Without LIVE blocks, a process that had no orderly end has lost its last buffers. */
	bool lost_buffers = pass->live_places.count == 0 && !hs_ending_is_complete(&pass->ending);

	/*
	 * A repeated pass ends where the first did, and without dense stamps a gap means nothing,
	 * so both go on. Where gaps are to be expected, the events end there but the trace is not
	 * broken: buffers were lost, or the process runs, or the tracer stopped. Otherwise blocks
	 * are missing.
	 */
	if (trace->repeats ||
	    (!lost_buffers && (!trace->process.dense_stamps ||
	                       count_gaps_ahead(trace) <= hs_trace_excusable_gaps(trace))))
		pass->gap_rule = HS_GAP_PASS;
	else if (lost_buffers || pass->ending.kind == HS_ENDING_RUNNING ||
	         pass->ending.record.reason == HS_END_STOPPED)
		pass->gap_rule = HS_GAP_STOP;
	else
		break_for_gaps(trace);
}

void hs_trace_audit_stamps(struct hs_trace *trace)
{
	struct hs_pass *pass = &trace->pass;
	/* The file has lost something since the first pass. */
	if (trace->repeats && pass->last_stamp < trace->first_last_stamp)
		break_for_gaps(trace);
	if (!trace->process.dense_stamps || trace->repeats || trace->stamp_limit != UINT64_MAX ||
	    pass->ending.kind == HS_ENDING_RUNNING || pass->ending.kind == HS_ENDING_DAMAGED)
		return;

	/*
	 * Gaps below a watermark were passed without being judged, so count all: the stamps that
	 * were given out, less the events that were read.
	 */
	uint64_t missing = HS_MAX(pass->last_stamp + 1, pass->watermark) - 1;
	hs_vector_for_each(lane, &pass->lanes)
		missing -= HS_MIN((*lane)->events, missing);
	if (missing <= hs_trace_excusable_gaps(trace))
		pass->ending.unfinished_events = missing;
	else
		break_for_gaps(trace);
}

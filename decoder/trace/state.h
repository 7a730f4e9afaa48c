/*
 * decoder/trace/state.h: what the parts of the reader share.
 *
 * Each calls only those before it: feed.c deals blocks out to the lanes; tail.c adds the LIVE
 * blocks when the input ends, and judges how it ended; trace.c opens and closes; and events.c takes
 * the lanes' events in order.
 */
#pragma once

#include "decoder/base/hash_map.h"
#include "decoder/trace/ending.h"
#include "decoder/trace/lane.h"
#include "decoder/trace/packing.h"
#include "decoder/trace/slim.h"

/*
 * The most memory for lanes and their waiting events. A real trace needs a few MiB, plus a buffer
 * per thread.
 */
#define HS_MAX_HELD_BYTES ((uint64_t)2 << 30)
#define HS_TOO_MUCH_HELD "its lanes and their waiting events take more than 2 GiB"

/* What may be done about a stamp that no lane has. tail.c has the moves between these states. */
enum hs_gap_rule {
	HS_GAP_READ_ON,       /* The input has not ended. */
	HS_GAP_STOP,          /* It may be in blocks that were lost or not read. */
	HS_GAP_JUDGE,         /* The input looks whole: see how many are missing. */
	HS_GAP_PASS,          /* Its thread died inside a hook. */
	HS_GAP_PASS_TO_NOTED, /* The file is changing: go on until the lanes' noted positions. */
};

struct hs_waiting_lane {
	uint64_t stamp; /* Its next event has at least this one. */
	struct hs_lane *lane;
};

struct hs_live_place {
	uint64_t block_offset;
	uint64_t payload_offset;
	uint32_t payload_bytes;
};

enum {
	HS_CHECKPOINT_HEAP,
	HS_CHECKPOINT_LANES,
	HS_CHECKPOINT_PARTS,
};

#define HS_BAD_CHECKPOINT "its checkpoint is not whole"

struct hs_checkpoint_part {
	struct hs_byte_buffer bytes;
	uint64_t size; /* As announced; 0 if none of it has come. */
	bool is_whole;
};

typedef HS_VECTOR(struct hs_chunk *) hs_chunk_list;

/* One reading of the trace, from its first event on. */
struct hs_pass {
	HS_VECTOR(struct hs_lane *) lanes;
	struct hs_hash_map lane_by_id;
	HS_VECTOR(struct hs_waiting_lane) waiting; /* A heap, with the lowest stamp first. */
	uint64_t last_stamp;                       /* The greatest that has been taken. */
	uint64_t watermark;
	/* While the watermark is below this, an event that was passed over may still arrive. */
	uint64_t unsettled_below;
	enum hs_gap_rule gap_rule;
	size_t lanes_before_noted;
	bool done;
	bool is_paused;

	uint64_t offset;        /* Of the next block. */
	uint64_t offset_goal;   /* A file's size when reading began. */
	uint64_t stamp_at_goal; /* The last one taken before that offset was passed. */
	HS_VECTOR(struct hs_live_place) live_places;
	hs_chunk_list live_copies;
	bool has_bad_live_block;
	uint64_t bad_live_offset;
	struct hs_ending ending;
	struct hs_slim_reader *slim; /* Stands in for the lanes, once a SLIM block has come. */

	bool is_past_front; /* A block has come that no checkpoint can follow. */
	struct hs_checkpoint_part checkpoint[HS_CHECKPOINT_PARTS];
	unsigned blocks_in_step;
};

struct hs_trace {
	char *path;
	struct hs_byte_reader *input;
	struct hs_process_record process;
	struct hs_byte_buffer process_payload;
	struct hs_packing packing;
	/* Announced by the PROCESS block and not yet read. 0 once the trace is open. */
	uint64_t front_blocks_due;
	uint64_t front_bytes;
	HS_VECTOR(char *) texts;
	struct hs_lane_context context;
	struct hs_pass pass;

	bool in_steps; /* See struct hs_open_options. */
	uint64_t stamp_limit;
	uint64_t pause_stamp;
	hs_block_handler *other_block_handler;
	void *other_block_context;

	/* After a rewind, the lanes end where they did before, although the file may have grown. */
	bool repeats;
	struct hs_hash_map position_limit_by_lane;
	struct hs_ending first_ending;
	uint64_t first_last_stamp;
	/* A bounded trace may by then have lost what the first pass took from its LIVE blocks. */
	hs_chunk_list first_live_copies;
	bool is_followed; /* So there will be no second pass. */
	bool was_overtaken;
};

/* Finds the lane, or adds it. */
static inline struct hs_lane *hs_pass_lane(struct hs_trace *trace, uint32_t id)
{
	struct hs_pass *pass = &trace->pass;
	bool added;
	uint64_t *index = hs_hash_map_put(&pass->lane_by_id, id, &added);
	if (added) {
		*index = pass->lanes.count;
		hs_vector_push(&pass->lanes, hs_lane_new(&trace->context, id));
	}
	return pass->lanes.items[*index];
}

/* feed.c */

/* Reads a block and deals with it. At damage, it has called hs_trace_break(). */
enum hs_block_status hs_trace_feed(struct hs_trace *trace);
/* False if the pass has a part of a checkpoint, and lacks the rest. */
bool hs_pass_has_whole_checkpoint(const struct hs_trace *trace);
/* Takes over `chunk`. False if bytes are missing between the lane's end and it. */
bool hs_trace_add_chunk(struct hs_trace *trace, struct hs_chunk *chunk);
/* Adds to `live_copies`. False if the block's check fails. */
bool hs_trace_copy_live_records(struct hs_trace *trace, uint64_t offset, const uint8_t *payload,
                                size_t payload_bytes);
void hs_pass_note_bad_live_block(struct hs_pass *pass, uint64_t offset);
/* Ends the input here. If there are several problems, the first is the one reported. */
void hs_trace_break(struct hs_trace *trace, enum hs_ending_kind kind, uint64_t offset,
                    const char *problem);
/* Points `text` to a copy that ends with a NUL and lives as long as the trace. */
void hs_trace_keep_text(struct hs_trace *trace, struct hs_text *text);

/* tail.c */

void hs_trace_sort_live_copies(struct hs_trace *trace);
/* Adds copies of `first_live_copies` to `live_copies`. */
void hs_trace_repeat_live_copies(struct hs_trace *trace);
/* Reads a block. If the input ends, sets the ending and another gap rule. */
void hs_trace_read_on(struct hs_trace *trace);
/* The most stamps that can be missing although no block is. */
uint64_t hs_trace_excusable_gaps(const struct hs_trace *trace);
/* Turns HS_GAP_JUDGE into HS_GAP_PASS or HS_GAP_STOP. */
void hs_trace_judge_gaps(struct hs_trace *trace);
/* After the last event: were there as many as the stamps and the watermark promised? */
void hs_trace_audit_stamps(struct hs_trace *trace);

/* trace.c */

void hs_trace_begin_pass(struct hs_trace *trace);
void hs_trace_drop_pass(struct hs_trace *trace);

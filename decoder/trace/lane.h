/* decoder/trace/lane.h: one lane's waiting bytes, and what its records have defined so far. */
#pragma once

#include "decoder/trace/batch.h"
#include "decoder/trace/block_reader.h"

/* Readers of records look this far past a chunk's end before they check. */
enum {
	HS_CHUNK_SLACK_BYTES = 64
};

enum {
	HS_MAX_BACKTRACES = 1 << 27
};

/* An EVENTS block as it was stored, or the records of a LIVE block. */
struct hs_chunk {
	struct hs_chunk *next;
	struct hs_block_header header;
	uint64_t offset; /* Of its block in the trace. */
	/* The part, once decompressed, that no earlier chunk had. */
	uint32_t from;
	uint32_t to;
	uint8_t stored[];
};

/* What all lanes of a trace share. */
struct hs_lane_context {
	struct hs_block_reader *reader;
	struct hs_pair_table backtraces; /* `extra` is the child that was last asked for. */
	uint64_t time_us;
	uint64_t held_bytes; /* In lanes, their slots and their chunks. */
};

struct hs_slot {
	uint32_t backtrace;
	uint16_t depth;
	uint8_t function;
};

typedef HS_VECTOR(struct hs_slot) hs_slots;

struct hs_lane {
	uint32_t id;
	uint64_t stamp;   /* Of the latest event. */
	uint64_t skipped; /* By a SKIP that has been read since. */
	uint64_t events;
	uint64_t time_us;

	/* The chunk that is being read, decompressed. */
	const uint8_t *next;
	const uint8_t *end;
	struct hs_chunk *open;
	struct hs_chunk *first_waiting;
	struct hs_chunk *last_waiting;
	uint64_t first_position; /* Where a checkpoint has left it, or 0. */
	uint64_t open_end_position;
	uint64_t end_position;   /* Of all the bytes that have arrived. */
	uint64_t noted_position; /* Where it ended at the first of two looks at a changing file. */

	struct hs_slot previous_stack;
	hs_slots stacks;
	hs_slots callers;
	struct hs_address_model addresses;
};

static inline bool hs_lane_has_bytes(const struct hs_lane *lane)
{
	return lane->next < lane->end || lane->first_waiting;
}

/* The next event has this stamp, or more if its SKIP has not been read yet. */
static inline uint64_t hs_lane_next_stamp(const struct hs_lane *lane)
{
	return lane->stamp + lane->skipped + 1;
}

/* Of the next byte to be read. */
static inline uint64_t hs_lane_position(const struct hs_lane *lane)
{
	return lane->open_end_position - (uint64_t)(lane->end - lane->next);
}

/* lane.c */

/* `stored` may be NULL, to leave the bytes for the caller to fill in. */
struct hs_chunk *hs_chunk_new(struct hs_lane_context *context, const struct hs_block_header *header,
                              uint64_t offset, const void *stored);
void hs_chunk_free(struct hs_lane_context *context, struct hs_chunk *chunk);
/* A decompressed copy, or NULL if it is damaged. */
struct hs_chunk *hs_chunk_unpack(struct hs_lane_context *context, const struct hs_chunk *chunk);

struct hs_lane *hs_lane_new(struct hs_lane_context *context, uint32_t id);
/* Adds undefined slots to one of a lane's tables, up to slot `number`. */
void hs_slots_grow(hs_slots *slots, struct hs_lane_context *context, uint64_t number);

/*
 * Takes over a chunk that starts at or before the lane's end, and keeps those of its bytes that are
 * new and below `position_limit`.
 */
void hs_lane_append(struct hs_lane *lane, struct hs_lane_context *context, struct hs_chunk *chunk,
                    uint64_t position_limit);
/*
 * Drops the open chunk, which has been read, and opens the next if any. False if that is damaged.
 */
bool hs_lane_advance(struct hs_lane *lane, struct hs_lane_context *context);
void hs_lane_free(struct hs_lane *lane, struct hs_lane_context *context);

/* records.c */

/*
 * Adds events of the open chunk to the batch, for as long as their stamps follow on each other and
 * `room` lasts. The batch has room for at least that many. False at a malformed record.
 */
bool hs_lane_decode(struct hs_lane *lane, struct hs_lane_context *context, struct hs_batch *batch,
                    size_t room);

/* Adds the number of waiting events to `*events`, and returns the stamp of the last. */
uint64_t hs_lane_count_ahead(const struct hs_lane *lane, struct hs_lane_context *context,
                             uint64_t *events);

/*
 * common/ring.h: a trace whose file is used over and over. See docs/reference/trace-format.md.
 *
 * The tracer appends its blocks to the log, which is a chain of extents. The keeper, a process of
 * `heapscribe run`, sums up the log's start in a checkpoint, which is another chain, and hands the
 * extents that are no longer needed back as spares. The two share nothing but this header, take no
 * lock, and publish each change with one store, so either may be killed at any point.
 */
#pragma once

#include <stdatomic.h>

#include "common/base.h"

enum {
	HS_RING_CHECKPOINTS = 16,
	HS_RING_SPARES = 256,
	HS_RING_ALIGNMENT = 4096, /* Of extents and buffers in the file. */
	HS_FIRST_LOG_ID = 1,
};

/* The ids of checkpoints' extents count from here. */
#define HS_FIRST_CHECKPOINT_ID ((uint64_t)1 << 63)

/* The payload of the RING block. Extents are named by their offset in the file. */
struct hs_ring {
	uint64_t keep_bytes;
	uint64_t extent_bytes;
	uint64_t first_extent;      /* Where the log began. */
	_Atomic uint64_t log_bytes; /* Raised after each whole block. */
	_Atomic uint64_t end;       /* Of the space that has been handed out. */
	_Atomic uint64_t checkpoints[HS_RING_CHECKPOINTS]; /* Each one's first extent, or 0. */

	/* A queue that only the keeper adds to. */
	_Atomic uint64_t spares_taken;
	_Atomic uint64_t spares_given;
	_Atomic uint64_t spares[HS_RING_SPARES];
};

struct hs_extent_header {
	uint64_t id; /* One more than that of the extent before; 0 once it has been given up. */
	uint64_t next;
};

/* What a checkpoint's chain starts with. Blocks follow. */
struct hs_checkpoint_label {
	uint64_t block_bytes;
	uint64_t log_position; /* Where reading goes on after those blocks. */
	uint64_t log_extent;   /* Number hs_extent_index() of the log, for that position. */
	uint64_t stamp;        /* These three are of the last event that it sums up. */
	uint64_t event;
	uint64_t time_us;
	uint64_t crc; /* Of the bytes before it. */
};

/* A position between two extents belongs to the first, as the second may not exist yet. */
static inline uint64_t hs_extent_index(uint64_t extent_bytes, uint64_t position)
{
	return position ? (position - 1) / (extent_bytes - sizeof(struct hs_extent_header)) : 0;
}

/* For a new file, in which `front_bytes` come before the log. */
void hs_ring_init(struct hs_ring *ring, uint64_t keep_bytes, uint64_t front_bytes);

/* Room at the file's end. Returns its offset. */
uint64_t hs_ring_take_space(struct hs_ring *ring, uint64_t size);

/* Where a chain is being written. */
struct hs_chain {
	struct hs_ring *ring;
	uint64_t extent_bytes;
	/* Writes it all, or returns false with errno set. */
	bool (*write_at)(void *context, uint64_t offset, const void *bytes, size_t size);
	void *context;

	uint64_t extent;     /* 0: none yet. */
	uint64_t id;         /* Of that extent; without one, one less than the first is to have. */
	uint64_t used_bytes; /* Its header included. */
};

/* Takes spares while there are any, and then makes the file longer. False with errno set. */
bool hs_chain_append(struct hs_chain *chain, const void *bytes, size_t size);

/*
 * decoder/trace/ring_reader.h: a bounded trace's chains, as the blocks that follow its RING block.
 *
 * Those are the blocks of one checkpoint, or none, and then the log from where that leaves off.
 */
#pragma once

#include "common/ring.h"
#include "decoder/trace/status.h"

struct hs_ring_source {
	int fd;               /* Borrowed. */
	uint64_t base;        /* Where the trace begins in that file. */
	uint64_t ring_offset; /* Of the RING block's payload. */
	/* Start at the newest checkpoint whose stamp is below this. Without one, at the oldest. */
	uint64_t skip_below_stamp;
	/*
	 * An empty file that the reader takes over, or -1. What there is to read is copied there at
	 * once, since a running process may overwrite it sooner than it can be played.
	 */
	int copy_fd;
};

struct hs_ring_reader;

/* Returns NULL if the trace has no place to start from. */
struct hs_ring_reader *hs_ring_reader_open(struct hs_ring_source source);
/* Takes NULL too. */
void hs_ring_reader_close(struct hs_ring_reader *reader);

enum hs_block_status hs_ring_reader_read(struct hs_ring_reader *reader, uint64_t offset,
                                         void *bytes, size_t size);
uint64_t hs_ring_reader_size(const struct hs_ring_reader *reader);

/* If there is a copy, reading ends from now on where that does. */
void hs_ring_reader_freeze(struct hs_ring_reader *reader);
/* For a reader that will not go back. */
void hs_ring_reader_drop_copy(struct hs_ring_reader *reader);

/* The oldest start that the file had when it was opened. All zeroes but the extent: the log's. */
const struct hs_checkpoint_label *hs_ring_reader_oldest(const struct hs_ring_reader *reader);

/* The log's position at `offset`. Within the checkpoint, that at which it leaves off. */
uint64_t hs_ring_reader_log_position(const struct hs_ring_reader *reader, uint64_t offset);

/* Leaves `chain` at the log's end, for a process that no longer writes. False if that is lost. */
bool hs_ring_reader_find_end(struct hs_ring_reader *reader, struct hs_chain *chain);

/* Reads all of it from a file, or says why not. */
enum hs_block_status hs_read_at(int fd, uint64_t offset, void *bytes, size_t size);
/* False with errno set. */
bool hs_write_at(int fd, uint64_t offset, const void *bytes, size_t size);

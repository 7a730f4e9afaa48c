/* decoder/trace/block_reader.h: a trace as a sequence of checked blocks, from a file or a pipe. */
#pragma once

#include "common/block.h"
#include "decoder/base/error.h"

/* Why a trace could not be opened. The message says the same in words. */
enum hs_refusal {
	HS_REFUSAL_NONE,
	HS_REFUSAL_UNREADABLE, /* The system's error. */
	HS_REFUSAL_EMPTY,
	HS_REFUSAL_NOT_A_TRACE,
	HS_REFUSAL_COMPRESSED, /* With gzip, xz, bzip2 or lz4. zstd is read as it is. */
	HS_REFUSAL_NEWER_VERSION,
	HS_REFUSAL_DAMAGED_HEADER,
};

struct hs_open_options {
	bool rewindable;   /* Input that cannot seek is copied to an unlinked temporary file. */
	bool regular_only; /* For a path that the user did not give: never wait on a FIFO. */
	enum hs_refusal *refusal; /* Set if not NULL. */
};

enum hs_block_status {
	HS_BLOCK_READ,
	HS_BLOCK_NO_MORE,   /* The input ends, for now, between two blocks. */
	HS_BLOCK_CUT,       /* It ends inside one. */
	HS_BLOCK_DAMAGED,   /* A checksum or a limit fails. */
	HS_BLOCK_READ_ERROR /* See errno. */
};

struct hs_stored_block {
	struct hs_block_header header;
	uint64_t offset;       /* Of the header; set whatever the status. */
	const uint8_t *stored; /* Holds until the next block is read. */
};

/* The offset of the block that follows. */
static inline uint64_t hs_stored_block_end(const struct hs_stored_block *block)
{
	return block->offset + sizeof(block->header) + block->header.padding_bytes +
	       block->header.stored_bytes;
}

struct hs_block_reader;

/* Checks the file header. "-" is standard input. Returns NULL on failure. */
struct hs_block_reader *hs_block_reader_open(const char *path, struct hs_open_options options,
                                             struct hs_error *err);
void hs_block_reader_close(struct hs_block_reader *reader);

/* In a regular file that has grown, a call after HS_BLOCK_NO_MORE or HS_BLOCK_CUT reads on. */
enum hs_block_status hs_block_reader_next(struct hs_block_reader *reader,
                                          struct hs_stored_block *block);

/* Writes `header->plain_bytes` bytes. False if the stored bytes do not decode to just that. */
bool hs_block_reader_unpack(struct hs_block_reader *reader, const struct hs_block_header *header,
                            const void *stored, void *plain);

/* Goes back to the first block. */
bool hs_block_reader_rewind(struct hs_block_reader *reader, struct hs_error *err);

/* The bytes underneath, for progress and for blocks that change in place. */
struct hs_byte_reader *hs_block_reader_input(struct hs_block_reader *reader);

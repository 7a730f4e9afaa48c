/* decoder/trace/block_reader.h: a trace as a sequence of checked blocks, from a file or a pipe. */
#pragma once

#include "common/block.h"
#include "decoder/trace/byte_reader.h"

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

typedef void hs_block_handler(void *context, const struct hs_block_header *header,
                              const void *payload);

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

/* decoder/trace/byte_reader.h: the bytes of a file or a pipe, with zstd's compression taken off. */
#pragma once

#include "common/base.h"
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

struct hs_byte_reader;

/* "-" is standard input. Returns NULL on failure. */
struct hs_byte_reader *hs_byte_reader_open(const char *path, struct hs_open_options options,
                                           struct hs_error *err);
void hs_byte_reader_close(struct hs_byte_reader *input);

/* True for an uncompressed regular file: only that can be read out of order, or seen to change. */
bool hs_byte_reader_is_file(const struct hs_byte_reader *input);

/*
 * Reads `size` bytes, or says why it got fewer: HS_BLOCK_NO_MORE if the input ends at or before
 * `offset`. Unless it is a file, `offset` must not be below the end of the last read.
 */
enum hs_block_status hs_byte_reader_read(struct hs_byte_reader *input, uint64_t offset, void *bytes,
                                         size_t size);

/* Lets the next read start at 0. */
bool hs_byte_reader_rewind(struct hs_byte_reader *input, struct hs_error *err);

/*
 * As stored, so before decompression. The size is that at the time of the call, and 0 for a pipe.
 */
uint64_t hs_byte_reader_size(const struct hs_byte_reader *input);
uint64_t hs_byte_reader_progress(const struct hs_byte_reader *input);

/* decoder/trace/byte_reader.h: the bytes of a file or a pipe, with zstd's compression taken off. */
#pragma once

#include "common/base.h"
#include "decoder/base/error.h"
#include "decoder/trace/ring_reader.h"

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

	/* For a bounded trace: see struct hs_ring_source. */
	uint64_t skip_below_stamp;
	/*
	 * For its keeper: the events end, as those of a running process do, after every few blocks
	 * and after the last. LIVE blocks are not read, and nothing is copied.
	 */
	bool in_steps;
};

/* Added to an offset in a bounded trace: it is the file's own, and not one among the blocks. */
#define HS_IN_FILE ((uint64_t)1 << 63)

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

/*
 * Call after reading a RING block whose payload lies from `ring_offset` to `end`. What follows is
 * then read from the trace's chains, and input that cannot seek is first copied to a temporary
 * file. `may_change` says that its process runs. Returns what is wrong, or NULL.
 */
const char *hs_byte_reader_enter_ring(struct hs_byte_reader *input, uint64_t ring_offset,
                                      uint64_t end, bool may_change);
/* NULL until then. */
struct hs_ring_reader *hs_byte_reader_ring(const struct hs_byte_reader *input);
uint64_t hs_byte_reader_log_position(const struct hs_byte_reader *input, uint64_t offset);

/* Lets the next read start at 0. */
bool hs_byte_reader_rewind(struct hs_byte_reader *input, struct hs_error *err);

/*
 * As stored, so before decompression. The size is that at the time of the call, and 0 for a pipe.
 */
uint64_t hs_byte_reader_size(const struct hs_byte_reader *input);
uint64_t hs_byte_reader_progress(const struct hs_byte_reader *input);

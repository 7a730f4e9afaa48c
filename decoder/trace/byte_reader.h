/* decoder/trace/byte_reader.h: the bytes of a file or a pipe, with zstd's compression taken off. */
#pragma once

#include "decoder/trace/block_reader.h"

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

/* As stored, so before decompression. The size is today's, and 0 for a pipe. */
uint64_t hs_byte_reader_size(const struct hs_byte_reader *input);
uint64_t hs_byte_reader_progress(const struct hs_byte_reader *input);

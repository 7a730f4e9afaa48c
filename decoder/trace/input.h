/* decoder/trace/input.h: the bytes of a file or a pipe, with zstd's compression taken off. */
#pragma once

#include "decoder/trace/block_reader.h"

struct hs_input;

/* "-" is standard input. Returns NULL on failure. */
struct hs_input *hs_input_open(const char *path, struct hs_open_options options,
                               struct hs_error *err);
void hs_input_close(struct hs_input *input);

/* True for an uncompressed regular file: only that can be read out of order, or seen to change. */
bool hs_input_is_file(const struct hs_input *input);

/*
 * Reads `size` bytes, or says why it got fewer: HS_BLOCK_NO_MORE if the input ends at or before
 * `offset`. Unless it is a file, `offset` must not be below the end of the last read.
 */
enum hs_block_status hs_input_read(struct hs_input *input, uint64_t offset, void *bytes,
                                   size_t size);

/* Lets the next read start at 0. */
bool hs_input_rewind(struct hs_input *input, struct hs_error *err);

/* As stored, so before decompression. The size is today's, and 0 for a pipe. */
uint64_t hs_input_size(const struct hs_input *input);
uint64_t hs_input_read_bytes(const struct hs_input *input);

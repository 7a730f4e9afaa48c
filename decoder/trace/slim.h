/*
 * decoder/trace/slim.h: events without the addresses of blocks, as in
 * docs/reference/trace-format.md, "SLIM".
 *
 * The reader makes addresses up, so that the replay plays a slim trace like any other.
 */
#pragma once

#include "decoder/base/byte_buffer.h"
#include "decoder/base/hash_map.h"
#include "decoder/trace/batch.h"

struct hs_slim_writer;

/*
 * `backtraces` is borrowed. The keys of `inherited` are the addresses of blocks from before a fork.
 */
struct hs_slim_writer *hs_slim_writer_new(const struct hs_pair_table *backtraces, bool is_sampled,
                                          const struct hs_hash_map *inherited);
void hs_slim_writer_free(struct hs_slim_writer *writer);

/* Returns how many bytes wait to be flushed. */
size_t hs_slim_writer_add(struct hs_slim_writer *writer, const struct hs_batch *batch,
                          const struct hs_event *event);

/* After the last event. */
void hs_slim_writer_end(struct hs_slim_writer *writer);

/* The payload of the next block, for the caller to free. */
struct hs_byte_buffer hs_slim_writer_flush(struct hs_slim_writer *writer);

struct hs_slim_reader;

struct hs_slim_reader *hs_slim_reader_new(struct hs_pair_table *backtraces, bool is_sampled);
/* Takes NULL too. */
void hs_slim_reader_free(struct hs_slim_reader *reader);

/* Takes over the payload of the block with that number. False if another block was due. */
bool hs_slim_reader_feed(struct hs_slim_reader *reader, uint64_t number,
                         struct hs_byte_buffer payload);

/* Fills the empty batch, or leaves it empty if the block has ended. False at a malformed event. */
bool hs_slim_reader_read(struct hs_slim_reader *reader, struct hs_batch *batch);

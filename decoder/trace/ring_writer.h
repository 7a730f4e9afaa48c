/*
 * decoder/trace/ring_writer.h: a bounded trace's file from the keeper's side: checkpoints are added
 * to it, and its oldest part is given back to the tracer. See common/ring.h.
 */
#pragma once

#include "common/block.h"
#include "common/control.h"
#include "common/ring.h"
#include "decoder/base/byte_buffer.h"
#include "decoder/base/error.h"

/* A place from which the trace can be read: a checkpoint, or the log's own start. */
struct hs_ring_start {
	struct hs_checkpoint_label label;
	uint64_t extent; /* The checkpoint's first; 0 for the log's start. */
	size_t slot;
};

struct hs_ring_writer {
	struct hs_ring *ring;
	uint64_t keep_bytes;
	uint64_t extent_bytes;
	/* Extents beyond this go back to the file system once they are free. The keeper sets it. */
	uint64_t size;
	HS_VECTOR(struct hs_ring_start) starts; /* Oldest first, and never empty. */

	/* Private. */
	int fd;
	uint64_t ring_offset;
	uint8_t *front;          /* The file's first blocks, mapped. */
	uint64_t control_offset; /* Of that block's header. */
	uint64_t control_payload_offset;
	uint64_t last_id;
	HS_VECTOR(uint64_t) unused; /* Extents that are free, and not among the ring's spares. */
};

/*
 * Returns NULL with `*is_bounded` false if that is no bounded trace, or is not one yet. Only one
 * writer may ever add checkpoints to a trace.
 */
struct hs_ring_writer *hs_ring_writer_open(const char *path, bool *is_bounded,
                                           struct hs_error *err);
/* Takes NULL too. */
void hs_ring_writer_close(struct hs_ring_writer *writer);

/* Has the tracer stopped, or said that its program ends? */
bool hs_ring_writer_has_ended(const struct hs_ring_writer *writer);

/* What the file holds that is not free to be used again. */
uint64_t hs_ring_writer_used_bytes(const struct hs_ring_writer *writer);

/* There must be a free slot. Fills in the label's length, extent and CRC. False with errno set. */
bool hs_ring_writer_add(struct hs_ring_writer *writer, struct hs_checkpoint_label label,
                        const struct hs_byte_buffer *blocks);

/* There must be another. With the oldest start go the events up to the next one. */
void hs_ring_writer_remove(struct hs_ring_writer *writer, size_t index);

/*
 * Lets the tracer have the free extents within `size`, and of those beyond as many as it needs to
 * have `least_bytes` at hand.
 */
void hs_ring_writer_hand_over(struct hs_ring_writer *writer, uint64_t least_bytes);

/*
 * Has the file system set up to `size` bytes aside, so that a disk which fills later does no harm.
 * It leaves half of the free space to others. Returns the size that the file can count on.
 */
uint64_t hs_ring_writer_reserve(struct hs_ring_writer *writer, uint64_t size);
/* Gives back what was set aside and not used. The process must have ended. */
void hs_ring_writer_trim(struct hs_ring_writer *writer);

/* Appends a block to the log. The process must have ended. False with errno set. */
bool hs_ring_writer_append(struct hs_ring_writer *writer, const struct hs_block *block);

static inline void hs_cleanup_ring_writer(struct hs_ring_writer **writer)
{
	hs_ring_writer_close(*writer);
}

#define hs_auto_ring_writer __attribute__((cleanup(hs_cleanup_ring_writer)))

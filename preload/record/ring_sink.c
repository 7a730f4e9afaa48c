#include "preload/record/ring_sink.h"

#include "common/block.h"
#include "preload/record/sinks.h"

static struct hs_sink the_sink;
static struct hs_chain log_chain;
static uint64_t last_mapped_end;

static bool write_at(void *context, uint64_t offset, const void *bytes, size_t size)
{
	(void)context;
	return hs_file_write_at(offset, &(struct iovec){ (void *)bytes, size }, 1);
}

/* After a failure the log stands where it did, so that an END block can follow. */
static bool append_to_log(const struct iovec *parts, size_t count)
{
	struct hs_chain chain = log_chain;
	uint64_t size = 0;
	for (size_t i = 0; i < count; i++) {
		if (!hs_chain_append(&chain, parts[i].iov_base, parts[i].iov_len))
			return false;
		size += parts[i].iov_len;
	}
	log_chain = chain;
	chain.ring->log_bytes += size;
	return true;
}

/* A LIVE block must stay, and in one piece. So it lies outside the log, which says where. */
static bool place_live_block(const struct iovec *parts, size_t count)
{
	const struct hs_block_header *live = parts[0].iov_base;
	uint64_t size = sizeof(*live) + live->padding_bytes + live->stored_bytes;
	uint64_t offset = hs_ring_take_space(log_chain.ring, size);
	last_mapped_end = offset + size;

	const struct hs_block_header label = { .kind = HS_BLOCK_BUFFER,
		                               .stream = live->stored_bytes,
		                               .position = last_mapped_end - live->stored_bytes };
	struct hs_block block = hs_block_make(label, NULL, 0, NULL);
	return hs_file_write_at(offset, parts, count) &&
	       append_to_log(&(struct iovec){ &block.header, sizeof(block.header) }, 1);
}

static bool write_block(struct hs_sink *sink, const struct iovec *parts, size_t count)
{
	const struct hs_block_header *header = parts[0].iov_base;
	bool written = header->kind == HS_BLOCK_LIVE ? place_live_block(parts, count)
	                                             : append_to_log(parts, count);
	sink->written_bytes = log_chain.ring->end;
	return written;
}

static void *map_live_block(struct hs_sink *sink, size_t size)
{
	(void)sink;
	return hs_file_map_at(last_mapped_end - size, size);
}

struct hs_sink *hs_ring_sink(struct hs_ring *ring)
{
	log_chain =
		(struct hs_chain){ ring, ring->extent_bytes, write_at, .id = HS_FIRST_LOG_ID - 1 };
	the_sink = (struct hs_sink){ write_block, map_live_block, ring->end };
	return &the_sink;
}

#include "common/ring.h"

enum {
	/* Space is given back in whole extents, so each is a small part of the whole. */
	EXTENTS_PER_FILE = 128,
	LEAST_EXTENT_BYTES = 16 << 10,
	MOST_EXTENT_BYTES = 1 << 20,
};

void hs_ring_init(struct hs_ring *ring, uint64_t keep_bytes, uint64_t front_bytes)
{
	uint64_t share = hs_align_up(keep_bytes / EXTENTS_PER_FILE, HS_RING_ALIGNMENT);
	ring->keep_bytes = keep_bytes;
	ring->extent_bytes = HS_MIN(HS_MAX(share, LEAST_EXTENT_BYTES), MOST_EXTENT_BYTES);
	ring->end = hs_align_up(front_bytes, HS_RING_ALIGNMENT);
	/* The keeper takes nothing before the log has begun, so this spare goes to the log. */
	ring->first_extent = hs_ring_take_space(ring, ring->extent_bytes);
	ring->spares[0] = ring->first_extent;
	ring->spares_given = 1;
}

uint64_t hs_ring_take_space(struct hs_ring *ring, uint64_t size)
{
	return atomic_fetch_add(&ring->end, hs_align_up(size, HS_RING_ALIGNMENT));
}

static uint64_t take_extent(const struct hs_chain *chain)
{
	struct hs_ring *ring = chain->ring;
	for (uint64_t taken = ring->spares_taken; taken < ring->spares_given;) {
		uint64_t extent = ring->spares[taken % HS_RING_SPARES];
		if (atomic_compare_exchange_strong(&ring->spares_taken, &taken, taken + 1))
			return extent;
	}
	return hs_ring_take_space(ring, chain->extent_bytes);
}

static bool add_extent(struct hs_chain *chain)
{
	const uint64_t extent = take_extent(chain);
	const struct hs_extent_header header = { .id = chain->id + 1 };
	if (!chain->write_at(chain->context, extent, &header, sizeof(header)) ||
	    (chain->extent &&
	     !chain->write_at(chain->context,
	                      chain->extent + offsetof(struct hs_extent_header, next), &extent,
	                      sizeof(extent))))
		return false;
	chain->extent = extent;
	chain->id = header.id;
	chain->used_bytes = sizeof(header);
	return true;
}

bool hs_chain_append(struct hs_chain *chain, const void *bytes, size_t size)
{
	for (const char *next = bytes; size > 0;) {
		if ((!chain->extent || chain->used_bytes == chain->extent_bytes) &&
		    !add_extent(chain))
			return false;
		size_t part = HS_MIN(size, chain->extent_bytes - chain->used_bytes);
		if (!chain->write_at(chain->context, chain->extent + chain->used_bytes, next, part))
			return false;
		chain->used_bytes += part;
		next += part;
		size -= part;
	}
	return true;
}

/*
 * common/address_model.h: a block's address in a byte or two.
 *
 * Allocators hand out what was freed a moment ago, and programs free what they got a moment ago.
 * Writer and reader each keep one model per lane, and feed it the same addresses in the same order.
 */
#pragma once

#include "common/varint.h"

enum {
	HS_RECENT_ADDRESSES = 256,
	HS_ADDRESS_GRAIN = 16,
	HS_ADDRESS_MAX_BYTES = 1 + HS_VARINT_MAX_BYTES,
};

/* The low bits of an address's code. A clear lowest bit means a recent address instead. */
enum {
	HS_ADDRESS_IN_GRAINS = 1,
	HS_ADDRESS_IN_BYTES = 3
};

struct hs_recent_addresses {
	/* The latest that was not a recent one: reuse must not break the stride of a sweep. */
	uint64_t origin;
	uint8_t newest;
	uint64_t ring[HS_RECENT_ADDRESSES];
	uint8_t ring_index_by_hash[1024]; /* The writer's way to find one. */
};

/* All zeroes is the state at the start of a lane. */
struct hs_address_model {
	struct hs_recent_addresses allocated;
	struct hs_recent_addresses freed;
};

HS_INLINE unsigned hs_address_hash(uint64_t address)
{
	return (uint32_t)address * 0x9e3779b1U >> 22;
}

/* The way that an address is coded goes with the place of its call, so these branches pay. */
HS_INLINE void hs_put_address(struct hs_writer *out, struct hs_prefix prefix,
                              struct hs_recent_addresses *same_kind,
                              const struct hs_recent_addresses *other_kind, uint64_t address)
{
	unsigned hash = hs_address_hash(address);
	uint8_t newest = ++same_kind->newest;
	same_kind->ring[newest] = address;
	same_kind->ring_index_by_hash[hash] = newest;

	uint8_t index = other_kind->ring_index_by_hash[hash];
	if (other_kind->ring[index] == address) {
		hs_put_small_varint_after(out, prefix,
		                          (uint64_t)(uint8_t)(other_kind->newest - index) << 1);
		return;
	}

	int64_t distance = (int64_t)(address - same_kind->origin);
	same_kind->origin = address;
	if (hs_likely((uint64_t)distance % HS_ADDRESS_GRAIN == 0)) {
		hs_put_small_varint_after(out, prefix,
		                          hs_zigzag(distance >> 4) << 2 | HS_ADDRESS_IN_GRAINS);
	} else if (hs_zigzag(distance) >> 62 == 0) {
		hs_put_varint_after(out, prefix, hs_zigzag(distance) << 2 | HS_ADDRESS_IN_BYTES);
	} else {
		hs_put_varint_after(out, prefix, HS_ADDRESS_IN_BYTES);
		hs_put_varint(out, address);
	}
}

HS_INLINE uint64_t hs_get_address(const uint8_t **next, struct hs_recent_addresses *same_kind,
                                  const struct hs_recent_addresses *other_kind)
{
	uint64_t code = hs_get_varint(next);
	uint64_t if_nearby = -(code & 1);
	uint64_t recent = other_kind->ring[(uint8_t)(other_kind->newest - (code >> 1))];

	same_kind->origin += hs_unzigzag(code >> 2) << (code & 2 ? 0 : 4) & if_nearby;
	if (hs_unlikely(code == HS_ADDRESS_IN_BYTES))
		same_kind->origin = hs_get_varint(next);

	uint64_t address = (same_kind->origin & if_nearby) | (recent & ~if_nearby);
	same_kind->ring[++same_kind->newest] = address;
	return address;
}

HS_INLINE void hs_put_allocated(struct hs_writer *out, struct hs_address_model *model,
                                uint64_t address, uint64_t size)
{
	hs_put_varint(out, size);
	hs_put_address(out, HS_NO_PREFIX, &model->allocated, &model->freed, address);
}

HS_INLINE uint64_t hs_get_allocated(const uint8_t **next, struct hs_address_model *model,
                                    uint64_t *size)
{
	*size = hs_get_varint(next);
	return hs_get_address(next, &model->allocated, &model->freed);
}

HS_INLINE void hs_put_freed(struct hs_writer *out, struct hs_prefix head,
                            struct hs_address_model *model, uint64_t address)
{
	hs_put_address(out, head, &model->freed, &model->allocated, address);
}

HS_INLINE uint64_t hs_get_freed(const uint8_t **next, struct hs_address_model *model)
{
	return hs_get_address(next, &model->freed, &model->allocated);
}

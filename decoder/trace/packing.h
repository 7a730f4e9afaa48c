/* decoder/trace/packing.h: what `heapscribe pack` has added to a trace, or taken from it. */
#pragma once

#include "common/block.h"
#include "decoder/base/byte_buffer.h"

/* In the `stream` of the PROCESS block. */
enum hs_packing_flag {
	HS_PACKED = 1,
	HS_PACKED_SLIM = 2, /* The addresses of heap blocks are made up, and snapshots are gone. */
	HS_PACKED_INHERITANCE = 4, /* It needs no ancestor's trace. */
	HS_PACKED_CUT_SHORT = 8,   /* The original was cut short. */
	HS_PACKED_DAMAGED = 16,
};

enum {
	/* Writers of packed payloads start a new block after this many bytes. */
	HS_PACKED_BLOCK_BYTES = 4 << 20
};

struct hs_front_block {
	enum hs_block_kind kind; /* HS_BLOCK_SYMBOLS or HS_BLOCK_INHERITED */
	struct hs_byte_buffer payload;
};

/* All zeroes: not packed. */
struct hs_packing {
	uint32_t flags;
	/* These follow the PROCESS block, and are read with it. */
	HS_VECTOR(struct hs_front_block) front;
};

/* Takes the payload over, and leaves it empty. */
static inline void hs_packing_add(struct hs_packing *packing, enum hs_block_kind kind,
                                  struct hs_byte_buffer *payload)
{
	hs_vector_push(&packing->front, { .kind = kind, .payload = *payload });
	*payload = (struct hs_byte_buffer){ 0 };
}

static inline void hs_packing_free(struct hs_packing *packing)
{
	hs_vector_for_each(block, &packing->front)
		hs_vector_free(&block->payload);
	hs_vector_free(&packing->front);
}

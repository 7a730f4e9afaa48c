/* preload/record/compressors.h: a pool of zstd contexts, so that threads compress side by side. */
#pragma once

#include "common/block.h"

enum {
	HS_COMPRESSED_PAYLOAD_BYTES = 256 * HS_KIB
};

/* Lends one of a pool. NULL, which means plain blocks, if there is no memory for another. */
struct hs_compressor *hs_compressor_take(void);
void hs_compressor_give_back(struct hs_compressor *compressor);

#include "preload/record/compressors.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "preload/base/pages.h"

/*
 * More threads than this seldom compress at once; one that finds no context writes a plain block.
 */
enum {
	LEVEL = 1,
	POOL_SIZE = 16
};

static struct pooled {
	struct hs_compressor compressor;
	atomic_bool is_lent;
} pool[POOL_SIZE];

static bool set_up(struct hs_compressor *compressor)
{
	size_t context_bytes = ZSTD_estimateCCtxSize(LEVEL);
	char *memory = hs_pages_take(context_bytes + HS_COMPRESSED_PAYLOAD_BYTES);
	if (!memory)
		return false;

	*compressor = (struct hs_compressor){
		.context = ZSTD_initStaticCCtx(memory, context_bytes),
		.level = LEVEL,
		.output = memory + context_bytes,
		.output_bytes = HS_COMPRESSED_PAYLOAD_BYTES,
	};
	return compressor->context;
}

struct hs_compressor *hs_compressor_take(void)
{
	for (struct pooled *entry = pool; entry < pool + POOL_SIZE; entry++) {
		if (atomic_exchange(&entry->is_lent, true))
			continue;
		if (entry->compressor.context || set_up(&entry->compressor))
			return &entry->compressor;
		entry->is_lent = false;
		break;
	}
	return NULL;
}

void hs_compressor_give_back(struct hs_compressor *compressor)
{
	if (compressor)
		((struct pooled *)compressor)->is_lent = false;
}

/*
 * decoder/base/string_pool.h: one copy of each string, so that equal strings are equal pointers.
 * All zeroes is an empty pool. The copies live until the pool is freed.
 */
#pragma once

#include "decoder/base/hash_map.h"

struct hs_string_pool {
	struct hs_hash_map by_hash;
};

/* NULL gives NULL. */
const char *hs_string_pool_add(struct hs_string_pool *pool, const char *text);

/* Takes up to `size` bytes, stopping at a NUL. */
const char *hs_string_pool_add_bytes(struct hs_string_pool *pool, const char *text, size_t size);

void hs_string_pool_free(struct hs_string_pool *pool);

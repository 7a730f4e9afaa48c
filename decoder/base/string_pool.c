#include "decoder/base/string_pool.h"

#include <string.h>

#include "decoder/base/memory.h"

const char *hs_string_pool_add(struct hs_string_pool *pool, const char *text)
{
	return text ? hs_string_pool_add_bytes(pool, text, strlen(text)) : NULL;
}

const char *hs_string_pool_add_bytes(struct hs_string_pool *pool, const char *text, size_t size)
{
	size = strnlen(text, size);

	/* Strings whose hashes collide take the following keys. */
	for (uint64_t key = hs_hash_bytes(text, size);; key++) {
		bool added;
		uint64_t *value = hs_hash_map_put(&pool->by_hash, key, &added);
		if (added)
			*value = (uintptr_t)memcpy(hs_alloc(size + 1, 1), text, size);

		const char *copy = (const char *)(uintptr_t)*value;
		if (added || (strncmp(copy, text, size) == 0 && copy[size] == '\0'))
			return copy;
	}
}

void hs_string_pool_free(struct hs_string_pool *pool)
{
	hs_hash_map_free_with_values(&pool->by_hash);
}

/* decoder/graph/string_table.h: NUL-terminated strings, each once. All zeroes is an empty table. */
#pragma once

#include "decoder/base/byte_buffer.h"
#include "decoder/base/string_pool.h"

struct hs_string_table {
	struct hs_byte_buffer bytes;
	struct hs_string_pool pool;
	struct hs_hash_map offset_by_string;
};

/* Returns the string's offset. NULL gives 0, and so does any string once 4 GiB are taken. */
static inline uint32_t hs_string_table_add(struct hs_string_table *table, const char *text)
{
	if (!table->bytes.count)
		hs_buffer_bytes(&table->bytes, "", 1);
	if (!text || table->bytes.count > UINT32_MAX)
		return 0;

	uint64_t *offset = hs_hash_map_put(&table->offset_by_string,
	                                   (uintptr_t)hs_string_pool_add(&table->pool, text), NULL);
	if (!*offset) {
		*offset = table->bytes.count;
		hs_buffer_bytes(&table->bytes, text, strlen(text) + 1);
	}
	return (uint32_t)*offset;
}

static inline void hs_string_table_free(struct hs_string_table *table)
{
	hs_vector_free(&table->bytes);
	hs_string_pool_free(&table->pool);
	hs_hash_map_free(&table->offset_by_string);
}

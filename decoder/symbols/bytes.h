/* decoder/symbols/bytes.h: reading the integers of ELF and DWARF sections without overrunning. */
#pragma once

#include <string.h>

#include "common/base.h"

/* What is left to read. Reading past the end sets `failed`, gives 0 and leaves nothing. */
struct hs_bytes {
	const uint8_t *data;
	size_t size;
	bool failed;
};

/* Splits off the next `size` bytes. */
static inline struct hs_bytes hs_bytes_take(struct hs_bytes *bytes, uint64_t size)
{
	if (bytes->failed || size > bytes->size)
		return *bytes = (struct hs_bytes){ .failed = true };
	struct hs_bytes taken = { .data = bytes->data, .size = size };
	if (size > 0) {
		bytes->data += size;
		bytes->size -= size;
	}
	return taken;
}

static inline struct hs_bytes hs_bytes_from(struct hs_bytes bytes, uint64_t offset)
{
	hs_bytes_take(&bytes, offset);
	return bytes;
}

/* A little-endian integer of up to 8 bytes. */
static inline uint64_t hs_bytes_fixed(struct hs_bytes *bytes, size_t size)
{
	uint64_t value = 0;
	struct hs_bytes taken = hs_bytes_take(bytes, size);
	if (taken.data)
		memcpy(&value, taken.data, HS_MIN(size, sizeof(value)));
	return value;
}

/* Item `index` of an array of such integers, which is not consumed. */
static inline uint64_t hs_bytes_item(struct hs_bytes *array, uint64_t index, size_t item_bytes)
{
	struct hs_bytes item = hs_bytes_from(*array, HS_MIN(index, array->size) * item_bytes);
	uint64_t value = hs_bytes_fixed(&item, item_bytes);
	array->failed |= item.failed;
	return value;
}

static inline uint64_t hs_bytes_uleb128(struct hs_bytes *bytes)
{
	uint64_t value = 0;
	for (uint64_t shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
		byte = hs_bytes_fixed(bytes, 1);
		if (shift < 64)
			value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* NULL if there is no terminating NUL. */
static inline const char *hs_bytes_string(struct hs_bytes *bytes)
{
	size_t length = bytes->data ? strnlen((const char *)bytes->data, bytes->size) : 0;
	return (const char *)hs_bytes_take(bytes, length + 1).data;
}

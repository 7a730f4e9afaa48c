/* common/cfi_reader.h: reading the numbers of unwind data, within bounds. */
#pragma once

#include <string.h>

#include "common/base.h"

/* After a failure, it is at its end and every number is 0. */
struct hs_cfi_reader {
	uint64_t at;
	uint64_t end;
	bool has_failed;
};

/* Moves past so many bytes, and gives a reader of just those. */
static inline struct hs_cfi_reader hs_cfi_take(struct hs_cfi_reader *reader, uint64_t size)
{
	uint64_t start = reader->at;
	reader->has_failed |= size > reader->end - start;
	reader->at = reader->has_failed ? reader->end : start + size;
	return (struct hs_cfi_reader){ reader->has_failed ? reader->at : start, reader->at,
		                       reader->has_failed };
}

static inline uint64_t hs_cfi_unsigned(struct hs_cfi_reader *reader, unsigned size)
{
	uint64_t value = 0;
	const struct hs_cfi_reader bytes = hs_cfi_take(reader, size);
	for (uint64_t at = bytes.end; at > bytes.at; at--)
		value = value << 8 | *(const uint8_t *)(at - 1);
	return value;
}

static inline int64_t hs_cfi_signed(struct hs_cfi_reader *reader, unsigned size)
{
	unsigned unused_bits = 64 - 8 * size;
	return (int64_t)(hs_cfi_unsigned(reader, size) << unused_bits) >> unused_bits;
}

static inline uint64_t hs_cfi_leb128(struct hs_cfi_reader *reader, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned shift = 0;
	do {
		byte = hs_cfi_unsigned(reader, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t hs_cfi_uleb(struct hs_cfi_reader *reader)
{
	return hs_cfi_leb128(reader, false);
}

static inline int64_t hs_cfi_sleb(struct hs_cfi_reader *reader)
{
	return (int64_t)hs_cfi_leb128(reader, true);
}

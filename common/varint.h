/*
 * common/varint.h: integers in 1 to 9 bytes, written and read without a loop.
 *
 * The count of trailing zero bits of the first byte, plus one, is the length; the bits above are
 * the value, little-endian. A first byte of 0 is followed by all 8 bytes of the value.
 */
#pragma once

#include <string.h>

#include "common/base.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

enum {
	/* Writers and readers touch this many bytes from where an integer starts. */
	HS_VARINT_MAX_BYTES = 9,
	HS_ONE_BYTE_VALUES = 1 << 7,
};

/* Where the next byte goes. The caller sees to it that there is room. */
struct hs_writer {
	uint8_t *next;
	/* All bytes written, each XORed in at its address modulo 8: a live buffer's checksum. */
	uint64_t parity;
};

/* `word` is zero above its first `size` bytes. */
HS_INLINE void hs_put_word(struct hs_writer *out, uint64_t word, unsigned size)
{
	unsigned turn = (unsigned)(uintptr_t)out->next * 8;
	memcpy(out->next, &word, sizeof(word));
	out->parity ^= word << (turn & 63) | word >> (-turn & 63);
	out->next += size;
}

/* A few bytes that go out in the same store as the integer after them. `size` is a constant. */
struct hs_prefix {
	uint64_t word;
	unsigned size;
};

#define HS_NO_PREFIX ((struct hs_prefix){ 0, 0 })

/* A value below 2^14 in two bytes, though it may need only one. */
HS_INLINE struct hs_prefix hs_two_byte_varint(uint64_t value)
{
	return (struct hs_prefix){ value << 2 | 2, 2 };
}

/* The prefix, and then a value below HS_ONE_BYTE_VALUES. */
HS_INLINE struct hs_prefix hs_prefix_and_byte(struct hs_prefix prefix, uint64_t value)
{
	return (struct hs_prefix){ prefix.word + ((value << 1 | 1) << 8 * prefix.size),
		                   prefix.size + 1 };
}

HS_INLINE void hs_put_varint_after(struct hs_writer *out, struct hs_prefix prefix, uint64_t value)
{
	if (hs_unlikely(value >> 7 * (8 - prefix.size))) {
		if (prefix.size)
			hs_put_word(out, prefix.word, prefix.size);
		hs_put_word(out, 0, 1);
		hs_put_word(out, value, 8);
		return;
	}
	/* Multiplying by 37/256 divides by 7 exactly in this range. */
	unsigned extra_bytes = (unsigned)(63 ^ __builtin_clzll(value | 1)) * 37 >> 8;
	uint64_t word = (value << 1 | 1) << extra_bytes;
	hs_put_word(out, word << 8 * prefix.size | prefix.word, prefix.size + extra_bytes + 1);
}

HS_INLINE void hs_put_varint(struct hs_writer *out, uint64_t value)
{
	hs_put_varint_after(out, HS_NO_PREFIX, value);
}

/* The same bytes, and quicker where the processor can foresee whether one will do. */
HS_INLINE void hs_put_small_varint_after(struct hs_writer *out, struct hs_prefix prefix,
                                         uint64_t value)
{
	if (hs_likely(value < HS_ONE_BYTE_VALUES)) {
		prefix = hs_prefix_and_byte(prefix, value);
		hs_put_word(out, prefix.word, prefix.size);
	} else {
		hs_put_varint_after(out, prefix, value);
	}
}

static inline void hs_put_bytes(struct hs_writer *out, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;
		unsigned part = (unsigned)HS_MIN(size - at, sizeof(word));
		memcpy(&word, (const uint8_t *)bytes + at, part);
		hs_put_word(out, word, part);
	}
}

/* Moves `*next` on. The caller checks afterwards that it has not passed the end of the data. */
HS_INLINE uint64_t hs_get_varint(const uint8_t **next)
{
	uint64_t word;
	memcpy(&word, *next, sizeof(word));
	/* As a branch, the commonest length lets the next read start before this one has ended. */
	if (hs_likely(word & 1)) {
		++*next;
		return (uint8_t)word >> 1;
	}
	if (hs_unlikely((uint8_t)word == 0)) {
		memcpy(&word, *next + 1, sizeof(word));
		*next += 9;
		return word;
	}
	unsigned size = (unsigned)__builtin_ctzll(word) + 1;
	*next += size;
	return word << (64 - 8 * size) >> (64 - 7 * size);
}

/* Gives differences near zero, of either sign, small codes. */
HS_INLINE uint64_t hs_zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

HS_INLINE uint64_t hs_unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

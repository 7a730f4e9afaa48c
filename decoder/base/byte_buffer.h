/* decoder/base/byte_buffer.h: a growing payload of the format's fields. All zeroes is empty. */
#pragma once

#include "common/fields.h"
#include "common/varint.h"
#include "decoder/base/vector.h"

struct hs_byte_buffer {
	uint8_t *items; /* An HS_VECTOR. */
	size_t count;
	size_t capacity;
};

static inline void hs_buffer_varint(struct hs_byte_buffer *buffer, uint64_t value)
{
	hs_vector_reserve(buffer, buffer->count + HS_VARINT_MAX_BYTES);
	struct hs_writer out = { .next = buffer->items + buffer->count };
	hs_put_varint(&out, value);
	buffer->count = (size_t)(out.next - buffer->items);
}

static inline void hs_buffer_bytes(struct hs_byte_buffer *buffer, const void *bytes, size_t size)
{
	hs_vector_reserve(buffer, buffer->count + size);
	if (size > 0)
		memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

static inline void hs_buffer_text(struct hs_byte_buffer *buffer, const void *bytes, size_t size)
{
	hs_buffer_varint(buffer, size);
	hs_buffer_bytes(buffer, bytes, size);
}

/* The next varint of such a payload. Unlike a record's field, it must be there. */
static inline uint64_t hs_fields_take(struct hs_fields *fields)
{
	uint64_t value;
	if (hs_likely(fields->end - fields->next >= HS_VARINT_MAX_BYTES)) {
		const uint8_t *next = fields->next;
		value = hs_get_varint(&next);
		fields->next = (uint8_t *)next;
		return value;
	}
	fields->failed |= fields->next == fields->end;
	hs_field_u64(fields, &value);
	return value;
}

/* The same, for one that must be below `limit`. Gives 0 if it is not. */
static inline uint64_t hs_fields_take_below(struct hs_fields *fields, uint64_t limit)
{
	uint64_t value = hs_fields_take(fields);
	fields->failed |= value >= limit;
	return value < limit ? value : 0;
}

/* The next text, to be read as fields of its own. */
static inline struct hs_fields hs_fields_take_nested(struct hs_fields *fields)
{
	struct hs_text text;
	hs_field_text(fields, &text);
	return hs_fields_reading(text.bytes, text.size);
}

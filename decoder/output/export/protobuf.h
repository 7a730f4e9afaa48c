/*
 * decoder/output/export/protobuf.h: writing protocol buffers.
 *
 * That takes only varints and lengths, which is too little for a library and a code generator.
 */
#pragma once

#include "decoder/base/byte_buffer.h"

enum {
	HS_PROTO_WIRE_VARINT = 0,
	HS_PROTO_WIRE_BYTES = 2,
};

/* Seven bits to a byte, which is not how a trace's varints are spelled. */
static inline void hs_proto_varint(struct hs_byte_buffer *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		hs_vector_push(message, (uint8_t)(value | 0x80));
	hs_vector_push(message, (uint8_t)value);
}

/* 0 is every field's default, and is left out. */
static inline void hs_proto_number(struct hs_byte_buffer *message, unsigned field, uint64_t value)
{
	if (!value)
		return;
	hs_proto_varint(message, field << 3 | HS_PROTO_WIRE_VARINT);
	hs_proto_varint(message, value);
}

static inline void hs_proto_bytes(struct hs_byte_buffer *message, unsigned field, const void *bytes,
                                  size_t size)
{
	hs_proto_varint(message, field << 3 | HS_PROTO_WIRE_BYTES);
	hs_proto_varint(message, size);
	hs_buffer_bytes(message, bytes, size);
}

/* Also for a packed list of varints. Leaves `inner` empty. */
static inline void hs_proto_message(struct hs_byte_buffer *message, unsigned field,
                                    struct hs_byte_buffer *inner)
{
	hs_proto_bytes(message, field, inner->items, inner->count);
	hs_vector_free(inner);
}

/* A message with these numbers in its fields 1, 2, 3 and so on. */
static inline struct hs_byte_buffer hs_proto_of_numbers(const uint64_t *numbers, size_t count)
{
	struct hs_byte_buffer message = { 0 };
	for (unsigned i = 0; i < count; i++)
		hs_proto_number(&message, i + 1, numbers[i]);
	return message;
}

/* Such a message, as a field of another. */
static inline void hs_proto_numbers(struct hs_byte_buffer *message, unsigned field,
                                    const uint64_t *numbers, size_t count)
{
	struct hs_byte_buffer inner = hs_proto_of_numbers(numbers, count);
	hs_proto_message(message, field, &inner);
}

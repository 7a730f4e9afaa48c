#include "common/fields.h"

#include "common/varint.h"

struct hs_text hs_text_of(const char *string)
{
	return (struct hs_text){ string ? string : "", string ? strlen(string) : 0 };
}

struct hs_fields hs_fields_writing(void *buffer, size_t capacity)
{
	uint8_t *start = buffer;
	return (struct hs_fields){ .next = start, .end = start + capacity, .writing = true };
}

struct hs_fields hs_fields_reading(const void *bytes, size_t size)
{
	uint8_t *start = (uint8_t *)bytes;
	return (struct hs_fields){ .next = start, .end = start + size };
}

/* Claims the next `size` bytes. After a failure there are none. */
static uint8_t *take(struct hs_fields *fields, uint64_t size)
{
	if (size > (uint64_t)(fields->end - fields->next)) {
		fields->failed = true;
		fields->end = fields->next;
		return NULL;
	}
	fields->next += size;
	return fields->next - size;
}

void hs_field_u64(struct hs_fields *fields, uint64_t *value)
{
	uint8_t coded[HS_VARINT_MAX_BYTES] = { 0 };

	if (fields->writing) {
		struct hs_writer out = { .next = coded };
		hs_put_varint(&out, *value);
		uint8_t *place = take(fields, (size_t)(out.next - coded));
		if (place)
			memcpy(place, coded, (size_t)(out.next - coded));
		return;
	}

	*value = 0;
	size_t left = (size_t)(fields->end - fields->next);
	if (left == 0)
		return;
	memcpy(coded, fields->next, HS_MIN(left, sizeof(coded)));
	const uint8_t *after = coded;
	uint64_t decoded = hs_get_varint(&after);
	if (take(fields, (size_t)(after - coded)))
		*value = decoded;
}

void hs_field_count(struct hs_fields *fields, uint32_t *count, uint32_t limit)
{
	uint64_t wide = fields->writing ? *count : 0;
	hs_field_u64(fields, &wide);
	if (wide > limit) {
		fields->failed = true;
		wide = 0;
	}
	*count = (uint32_t)wide;
}

void hs_field_u32(struct hs_fields *fields, uint32_t *value)
{
	hs_field_count(fields, value, UINT32_MAX);
}

void hs_field_bool(struct hs_fields *fields, bool *value)
{
	uint32_t number = fields->writing && *value;
	hs_field_count(fields, &number, 1);
	*value = number;
}

void hs_field_text(struct hs_fields *fields, struct hs_text *text)
{
	uint64_t size = fields->writing ? text->size : 0;
	hs_field_u64(fields, &size);
	uint8_t *place = take(fields, size);

	if (!fields->writing)
		*text = place ? (struct hs_text){ (const char *)place, size } : hs_text_of(NULL);
	else if (place && size)
		memcpy(place, text->bytes, size);
}

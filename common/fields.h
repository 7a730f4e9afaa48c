/*
 * common/fields.h: a record as a sequence of integers and strings.
 *
 * One function describes a record for writing and for reading, so the two cannot drift apart.
 * Fields missing at the end read as zero and extra ones are ignored, so a record can grow.
 */
#pragma once

#include "common/base.h"

/* Bytes that belong to someone else: not NUL-terminated, not necessarily UTF-8. */
struct hs_text {
	const char *bytes;
	size_t size;
};

struct hs_fields {
	uint8_t *next;
	uint8_t *end;
	bool writing;
	bool failed; /* No room left, or a malformed or out-of-range field. */
};

/* NULL gives the empty text. */
struct hs_text hs_text_of(const char *string);

struct hs_fields hs_fields_writing(void *buffer, size_t capacity);
/* Texts that are read point into `bytes`. */
struct hs_fields hs_fields_reading(const void *bytes, size_t size);

void hs_field_u64(struct hs_fields *fields, uint64_t *value);
void hs_field_u32(struct hs_fields *fields, uint32_t *value);
void hs_field_bool(struct hs_fields *fields, bool *value);
void hs_field_text(struct hs_fields *fields, struct hs_text *text);

/* The number of items of an array that holds at most `limit`. Reads as 0 if it is larger. */
void hs_field_count(struct hs_fields *fields, uint32_t *count, uint32_t limit);

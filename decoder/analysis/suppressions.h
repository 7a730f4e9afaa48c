/* decoder/analysis/suppressions.h: LeakSanitizer's "leak:PATTERN" lines. */
#pragma once

#include "decoder/base/error.h"
#include "decoder/base/vector.h"

struct hs_suppression {
	char *pattern;
	const char *path; /* Of its file. Borrowed. */
	size_t line;
	bool used; /* It matched a stack that was asked about. */
};

/* All zeroes is an empty list. */
typedef HS_VECTOR(struct hs_suppression) hs_suppressions;

/* Both add to the list, and fail at the first malformed line. Files may have up to 16 MiB. */
bool hs_suppressions_read(hs_suppressions *list, const char *path, struct hs_error *err);
bool hs_suppressions_parse(hs_suppressions *list, const char *path, const char *bytes, size_t size,
                           struct hs_error *err);
void hs_suppressions_free(hs_suppressions *list);

/* A pattern may match any part of `text`. `*` is any text; `^` and `$` tie it to an end. */
bool hs_suppression_matches(const char *pattern, const char *text);

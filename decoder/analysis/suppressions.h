/* decoder/analysis/suppressions.h: files of suppressions, LeakSanitizer's and valgrind's. */
#pragma once

#include "decoder/base/error.h"
#include "decoder/base/vector.h"

/* A line of a valgrind entry's stack. */
struct hs_frame_pattern {
	enum {
		HS_MATCH_FUNCTION,
		HS_MATCH_MODULE,
		HS_MATCH_SOURCE,
		HS_MATCH_ANY_FRAMES
	} kind;
	char *glob;
	uint32_t line; /* Of the source; 0 is any. */
};

enum {
	HS_ALL_LEAK_KINDS = 15 /* A bit for each of definite, indirect, possible and reachable. */
};

struct hs_suppression {
	char *pattern;    /* For a valgrind entry, its name. */
	const char *path; /* Of its file. Borrowed. */
	size_t line;
	bool used; /* It matched a stack that was asked about. */

	bool is_valgrinds;
	unsigned kinds;
	HS_VECTOR(struct hs_frame_pattern) frames;
};

/* All zeroes is an empty list. It serves as an HS_VECTOR. */
typedef struct {
	struct hs_suppression *items;
	size_t count;
	size_t capacity;
	size_t skipped; /* Valgrind's entries for what is no leak. */
} hs_suppressions;

/* Both add to the list, and fail at the first malformed line. Files may have up to 16 MiB. */
bool hs_suppressions_read(hs_suppressions *list, const char *path, struct hs_error *err);
bool hs_suppressions_parse(hs_suppressions *list, const char *path, const char *bytes, size_t size,
                           struct hs_error *err);
void hs_suppressions_free(hs_suppressions *list);

/* A pattern may match any part of `text`. `*` is any text; `^` and `$` tie it to an end. */
bool hs_suppression_matches(const char *pattern, const char *text);
/* As valgrind has it: the whole of `text`, where `*` is any text and `?` any byte. */
bool hs_valgrind_glob_matches(const char *glob, const char *text);

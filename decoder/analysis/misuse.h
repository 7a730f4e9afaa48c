/* decoder/analysis/misuse.h: calls that the trace shows to be wrong, or to have failed. */
#pragma once

#include "decoder/analysis/filter.h"

enum hs_misuse_kind {
	HS_MISUSE_DOUBLE_FREE,
	HS_MISUSE_MISMATCH, /* Such as `new` released by `free`. */
	HS_MISUSE_FAILED,   /* No misuse as such, but often what a crash began with. */
};

/* All the cases with one kind, stack and caller. The details are those of the first. */
struct hs_misuse {
	enum hs_misuse_kind kind;
	uint64_t count;
	uint64_t time_us;
	uint64_t size;
	uint32_t stack; /* That allocated. */
	enum hs_function allocated_with;
	uint32_t caller; /* The location of the wrong call. */
	enum hs_function released_with;
	uint32_t released_by; /* Its stack, and that of the first free. Roots if not recorded. */
	uint32_t first_released_by;
	uint32_t first_caller; /* Of a double free: the location of the right one. */
};

/* Set `filter`, which is applied to the allocation, and leave the rest zero. */
struct hs_misuses {
	struct hs_filter *filter;

	HS_VECTOR(struct hs_misuse) list; /* In the order of their first cases. */
	struct hs_hash_map index_by_key;
	struct hs_recent_free *recent_frees;
	bool doubts_double_frees; /* It has turned out that some allocations are not seen. */
};

/*
 * Must hear every event, unfiltered. It remembers up to 65,536 recent frees, so a second free long
 * after the first counts only as unmatched. It claims none where frees cannot be matched.
 */
struct hs_listener hs_misuses_listener(struct hs_misuses *misuses);

/* Ends the listening, and drops what only looks like a mismatch. */
void hs_misuses_finish(struct hs_misuses *misuses);
void hs_misuses_free(struct hs_misuses *misuses);

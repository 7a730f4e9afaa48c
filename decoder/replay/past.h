/*
 * decoder/replay/past.h: what is known of a run up to a checkpoint, besides what was live there.
 *
 * A replay that starts from a checkpoint first announces each live block and mapping as if it had
 * just been made, so every listener can take its free. It then calls `past`, with which a listener
 * that keeps totals, a peak or levels over time replaces what it has counted so far.
 */
#pragma once

#include "decoder/replay/sampling.h"

enum hs_past_kind {
	HS_PAST_HEAP,
	HS_PAST_POOLS,
	HS_PAST_ANONYMOUS_MAPPINGS,
	HS_PAST_FILE_MAPPINGS,
	/* One site without a stack: anonymous RSS beyond the others. `allocated` is its first
	 * level. */
	HS_PAST_OTHER_RSS,
	HS_PAST_KINDS,
};

enum {
	/* When either runs out, neighbours are merged. */
	HS_PAST_POINTS = 2048,
	HS_PAST_SLICES = 64,
	HS_PAST_FIRST_SLICE_US = 1000,
	HS_PAST_MOST_MARKS = 256,
	HS_PAST_OVERHEAD_BYTES = 24, /* About what an allocator adds to a block. */
};

struct hs_past_site {
	uint32_t stack;
	struct hs_weight allocated;
	struct hs_weight live;
	struct hs_weight at_peak;
	uint64_t temporary;
	uint64_t saved_for_peak; /* The event of the peak that `at_peak` is for. */

	/* The least that it has held in the current slice, and in those before.
	 */
	uint64_t floor_bytes;
	uint64_t *floors; /* NULL while all are 0. */

	struct hs_variance allocated_variance;
	double live_variance; /* These two are of the bytes. */
	double peak_variance;
};

struct hs_past_sites {
	HS_VECTOR(struct hs_past_site) list;
	uint64_t held_bytes;
	uint64_t peak_bytes;
	struct hs_instant peak;
	HS_VECTOR(uint32_t) index_by_stack; /* Plus one. */
};

enum hs_past_level {
	HS_LEVEL_HEAP,
	HS_LEVEL_MAPPED,
	HS_LEVEL_RSS,
	HS_LEVEL_COUNT,
};

struct hs_past_point {
	uint64_t event; /* The last before it. */
	uint64_t highest[HS_LEVEL_COUNT];
	uint64_t last[HS_LEVEL_COUNT];
	struct hs_weight allocated;
};

/* All zeroes is the start of a run. */
struct hs_past {
	struct hs_past_sites sites[HS_PAST_KINDS];
	/* Only some stacks are left in it, and nothing else that is not of the whole process. */
	bool is_filtered;

	/* Point i starts at i << point_shift microseconds. */
	HS_VECTOR(struct hs_past_point) points;
	uint32_t point_shift;
	/* The slices that are over. Each is HS_PAST_FIRST_SLICE_US << slice_shift long. */
	uint32_t slice_count;
	uint32_t slice_shift;

	HS_VECTOR(char *) marks; /* The first few names. */
	char *last_mark;
	uint64_t last_misuse_event; /* A call that failed, or that may have been wrong; or 0. */

	uint64_t next_change_us; /* Private: when the current point or slice ends. */
};

/* Keeps `past` up to date. It must not move meanwhile. */
struct hs_listener hs_past_listener(struct hs_past *past);

/* Makes every member true as of now. The replay may play on. */
void hs_past_settle(struct hs_past *past, const struct hs_replay *replay);

/* Finds the stack's site, or adds it. */
struct hs_past_site *hs_past_site_of(struct hs_past_sites *sites, uint32_t stack);

void hs_past_free(struct hs_past *past);

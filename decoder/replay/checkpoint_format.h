/*
 * decoder/replay/checkpoint_format.h: what the writer and the reader of a checkpoint's heap share.
 * See docs/reference/trace-format.md, "Checkpoints".
 */
#pragma once

#include "decoder/replay/past.h"
#include "decoder/replay/player.h"

/* The heap's part is these texts, in this order. */
enum hs_checkpoint_section {
	HS_SECTION_STATE,
	HS_SECTION_MODULES,
	HS_SECTION_LOADS,
	HS_SECTION_LOCATIONS,
	HS_SECTION_STACKS,
	HS_SECTION_THREADS,
	HS_SECTION_CREATORS,
	HS_SECTION_LANES,
	HS_SECTION_POOLS,
	HS_SECTION_MAPPINGS,
	HS_SECTION_NOTES,
	HS_SECTION_SURVEY,
	HS_SECTION_SITES,
	HS_SECTION_POINTS,
	HS_SECTION_MARKS,
	/* The heap's blocks have a section for each field, since like values compress better. */
	HS_SECTION_FIRST_COLUMN,
};

enum hs_block_column {
	HS_COLUMN_ADDRESS,
	HS_COLUMN_SIZE,
	HS_COLUMN_STACK,
	HS_COLUMN_THREAD,
	HS_COLUMN_TIME,
	HS_COLUMN_FUNCTION,
	HS_COLUMN_DITHER,
	HS_COLUMN_COUNT,
};

enum {
	HS_SECTION_COUNT = HS_SECTION_FIRST_COLUMN + HS_COLUMN_COUNT,

	/* The function's column has it times HS_BLOCK_FLAG_LIMIT, plus these. */
	HS_BLOCK_IS_INHERITED = 1,
	HS_BLOCK_IS_LATEST = 2, /* Of its thread's, so it may yet prove temporary. */
	HS_BLOCK_FLAG_LIMIT = 4,
};

/* Each of these lists a record's numbers in their order, as pointers for an array. */

#define HS_HEAP_TOTALS_NUMBERS(heap)                                                             \
	&(heap).allocations, &(heap).frees, &(heap).allocated_bytes, &(heap).live_blocks,        \
		&(heap).live_bytes, &(heap).peak_bytes, &(heap).peak_blocks, &(heap).peak.event, \
		&(heap).peak.time_us, &(heap).temporary, &(heap).unmatched_frees,                \
		&(heap).implicit_frees

#define HS_GAUGE_NUMBERS(gauge) &(gauge).bytes, &(gauge).peak_bytes
#define HS_WEIGHT_NUMBERS(weight) &(weight).blocks, &(weight).bytes

#define HS_TOTALS_NUMBERS(totals)                                                              \
	HS_HEAP_TOTALS_NUMBERS((totals).heap), HS_HEAP_TOTALS_NUMBERS((totals).pools),         \
		&(totals).mapped.maps, &(totals).mapped.unmaps,                                \
		HS_GAUGE_NUMBERS((totals).mapped.all),                                         \
		HS_GAUGE_NUMBERS((totals).mapped.anonymous),                                   \
		HS_GAUGE_NUMBERS((totals).mapped.file),                                        \
		HS_GAUGE_NUMBERS((totals).mapped.reserved),                                    \
		HS_GAUGE_NUMBERS((totals).mapped.allocator),                                   \
		HS_WEIGHT_NUMBERS((totals).inherited.at_fork),                                 \
		HS_WEIGHT_NUMBERS((totals).inherited.live),                                    \
		&(totals).inherited.mapped_bytes_at_fork, &(totals).inherited.mapped_bytes,    \
		&(totals).reallocations, &(totals).failed, &(totals).recorded_allocations,     \
		&(totals).pauses, &(totals).memory.rss_bytes, &(totals).memory.rss_file_bytes, \
		&(totals).memory.virtual_bytes, &(totals).memory.tracer_bytes,                 \
		&(totals).memory.rss_record_bytes, &(totals).peak_rss_bytes,                   \
		&(totals).peak_rss.event, &(totals).peak_rss.time_us,                          \
		&(totals).highest_sample_bytes

#define HS_SITES_NUMBERS(sites) \
	&(sites).held_bytes, &(sites).peak_bytes, &(sites).peak.event, &(sites).peak.time_us

#define HS_SITE_NUMBERS(site)                                                \
	HS_WEIGHT_NUMBERS((site).allocated), HS_WEIGHT_NUMBERS((site).live), \
		HS_WEIGHT_NUMBERS((site).at_peak), &(site).temporary, &(site).floor_bytes

#define HS_SITE_VARIANCES(site)                                              \
	&(site).allocated_variance.blocks, &(site).allocated_variance.bytes, \
		&(site).live_variance, &(site).peak_variance

#define HS_POINT_NUMBERS(point)                                                             \
	&(point).event, &(point).highest[HS_LEVEL_HEAP], &(point).highest[HS_LEVEL_MAPPED], \
		&(point).highest[HS_LEVEL_RSS], &(point).last[HS_LEVEL_HEAP],               \
		&(point).last[HS_LEVEL_MAPPED], &(point).last[HS_LEVEL_RSS],                \
		HS_WEIGHT_NUMBERS((point).allocated)

_Static_assert(sizeof(struct hs_totals) == 55 * sizeof(uint64_t) &&
                       sizeof(struct hs_lane_state) == 4 * sizeof(uint32_t),
               "a checkpoint must carry a new member too");

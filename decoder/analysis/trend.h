/* decoder/analysis/trend.h: does a series of floors keep rising? growth.h says what they are. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	/* When they run out, neighbours are merged, so at least half of them are in use. */
	HS_GROWTH_SLICES = 64,
	HS_LEAST_JUDGED_SLICES = 9,
};

/* In the order of the ranking. */
enum hs_trend {
	HS_TREND_STEADY, /* All through the run, its last half or quarter; or it keeps doubling. */
	HS_TREND_UNEVEN, /* It rose in the second half, but at once or only for a while. */
	HS_TREND_LEVELLED, /* It rose in the first half only, or ever more slowly. */
	HS_TREND_COUNT,
};

struct hs_series {
	const uint64_t *floors;
	const uint64_t *activity; /* The allocations of the whole process in each slice. */
	size_t count;             /* More than HS_LEAST_JUDGED_SLICES. */
	uint64_t start_bytes;
	uint64_t end_bytes;
	uint64_t noise_bytes; /* A rise of no more than this may be chance. */
	bool has_ended;       /* So a fall at the end may be a shutdown. */
};

struct hs_judgement {
	enum hs_trend trend;
	size_t first, last; /* The slices between which its rate is measured. */
	bool is_freed_at_shutdown;
};

struct hs_judgement hs_trend_of(const struct hs_series *series);

static inline uint64_t hs_rise(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

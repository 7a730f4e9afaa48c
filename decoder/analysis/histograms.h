/* decoder/analysis/histograms.h: how large blocks are, and how long they live. */
#pragma once

#include "decoder/replay/replay.h"

enum {
	HS_SIZE_BUCKETS = 62,    /* Up to 8 bytes, up to 16, up to 32, and so on. */
	HS_LIFETIME_BUCKETS = 9, /* Under 1 ms, under 10 ms, and so on. The last has no limit. */
};

/* All zeroes is empty. */
struct hs_histograms {
	struct hs_weight sizes[HS_SIZE_BUCKETS];
	struct hs_weight lifetimes[HS_LIFETIME_BUCKETS]; /* Of the blocks that were freed. */
};

struct hs_listener hs_histograms_listener(struct hs_histograms *histograms);

/* The blocks that have no lifetime yet. */
struct hs_weight hs_histograms_unfreed(const struct hs_histograms *histograms);

/* The largest size in the bucket. */
uint64_t hs_size_bucket_limit(size_t bucket);
/* The shortest lifetime that is too long for the bucket; 0 for the last. */
uint64_t hs_lifetime_bucket_limit_us(size_t bucket);

#include "decoder/analysis/histograms.h"

uint64_t hs_size_bucket_limit(size_t bucket)
{
	return bucket == HS_SIZE_BUCKETS - 1 ? UINT64_MAX : (uint64_t)8 << bucket;
}

uint64_t hs_lifetime_bucket_limit_us(size_t bucket)
{
	static const uint64_t limits_ms[HS_LIFETIME_BUCKETS] = {
		1, 10, 100, 1000, 10000, 60000, 600000, 7200000,
	};
	return limits_ms[bucket] * 1000;
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_histograms *histograms = context;
	int bucket = block->size <= 8 ? 0 : 61 - __builtin_clzll(block->size - 1);
	hs_weight_add(&histograms->sizes[bucket], hs_replay_weight(replay, block));
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct hs_histograms *histograms = context;
	uint64_t lifetime_us = replay->now.time_us - freed->block->time_us;

	size_t bucket = 0;
	while (bucket < HS_LIFETIME_BUCKETS - 1 &&
	       lifetime_us >= hs_lifetime_bucket_limit_us(bucket))
		bucket++;
	hs_weight_add(&histograms->lifetimes[bucket], hs_replay_weight(replay, freed->block));
}

struct hs_listener hs_histograms_listener(struct hs_histograms *histograms)
{
	return (struct hs_listener){ .context = histograms,
		                     .allocate = on_allocate,
		                     .free = on_free };
}

struct hs_weight hs_histograms_unfreed(const struct hs_histograms *histograms)
{
	struct hs_weight allocated = { 0 };
	struct hs_weight freed = { 0 };

	for (size_t i = 0; i < HS_SIZE_BUCKETS; i++)
		hs_weight_add(&allocated, histograms->sizes[i]);
	for (size_t i = 0; i < HS_LIFETIME_BUCKETS; i++)
		hs_weight_add(&freed, histograms->lifetimes[i]);
	return (struct hs_weight){ allocated.blocks - freed.blocks, allocated.bytes - freed.bytes };
}

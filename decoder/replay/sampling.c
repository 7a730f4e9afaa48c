#include "decoder/replay/sampling.h"

#include <math.h>

/* 1/p, with p as docs/reference/trace-format.md gives it. */
static double scale_of(uint64_t sample_bytes, uint64_t size)
{
	if (!sample_bytes)
		return 1; /* Among sampled processes, one that is not. */
	return -1 / expm1(-(double)HS_MAX(size, 1) / (double)sample_bytes);
}

static uint64_t round_down(double value)
{
	return value < 0x1p63 ? (uint64_t)value : (uint64_t)1 << 63;
}

/*
 * Weights are whole numbers, so that every sum of them is exact. Always rounding to the nearest
 * would count a block with 1/p = 1.4 as one; rounding up for 4 dithers in 10 has no bias.
 */
struct hs_weight hs_sampled_weight(const struct hs_process_record *process,
                                   const struct hs_live_block *block)
{
	double scale = scale_of(process->sample_bytes, block->size);
	double dither =
		(double)(hs_mix((process->rounding_seed << 16) + block->dither) >> 48) / 0x1p16;
	return (struct hs_weight){
		.blocks = round_down(scale + dither),
		.bytes = round_down(scale * (double)block->size + 0.5),
	};
}

struct hs_variance hs_replay_variance(const struct hs_replay *replay,
                                      const struct hs_live_block *block)
{
	if (!replay->process->sample_bytes)
		return (struct hs_variance){ 0 };

	/* Horvitz and Thompson's estimate, (1 - p) / p^2, and what the rounding adds. */
	double scale =
		scale_of(hs_replay_process_of(replay, block->thread)->sample_bytes, block->size);
	double sampling = scale * (scale - 1);
	double fraction = scale - floor(scale);
	return (struct hs_variance){
		.blocks = sampling + fraction * (1 - fraction),
		.bytes = sampling * (double)block->size * (double)block->size,
	};
}

uint64_t hs_margin(double variance)
{
	/* Adding and subtracting can leave a variance a little below zero. */
	double margin = variance > 0 ? 1.96 * sqrt(variance) : 0;
	return margin < 0x1p63 ? (uint64_t)(margin + 0.5) : UINT64_MAX;
}

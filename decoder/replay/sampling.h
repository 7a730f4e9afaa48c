/* decoder/replay/sampling.h: what a sampled block stands for. */
#pragma once

#include "decoder/replay/state.h"

struct hs_weight hs_sampled_weight(const struct hs_process_record *process,
                                   const struct hs_live_block *block);

/* What the totals count a heap block as. It is the same at its allocation and at its free. */
static inline struct hs_weight hs_replay_weight(const struct hs_replay *replay,
                                                const struct hs_live_block *block)
{
	if (hs_unlikely(replay->process->sample_bytes))
		return hs_sampled_weight(hs_replay_process_of(replay, block->thread), block);
	return (struct hs_weight){ .blocks = 1, .bytes = block->size };
}

struct hs_variance {
	double blocks;
	double bytes;
};

/* The truth is within this of an estimate about 19 times in 20. */
uint64_t hs_margin(double variance);

/* What a block adds to the variance of a sum of weights; 0 if the trace is not sampled. */
struct hs_variance hs_replay_variance(const struct hs_replay *replay,
                                      const struct hs_live_block *block);

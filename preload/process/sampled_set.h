/* preload/process/sampled_set.h: the addresses of the sampled blocks that are live. */
#pragma once

#include <stdatomic.h>

#include "preload/base/critical_section.h"

enum {
	HS_SAMPLED_FILTER_BITS = 15
};

/* How many sampled addresses have each hash. NULL unless sampling. */
extern HS_HIDDEN _Atomic uint8_t *hs_sampled_filter;

HS_INLINE size_t hs_sampled_filter_place(uint64_t address)
{
	/* Neighbours stay neighbours, so a run of frees touches few cache lines. */
	return address >> 5 & ((1 << HS_SAMPLED_FILTER_BITS) - 1);
}

/* Nearly all that an unsampled free costs. False unless sampling. */
HS_INLINE bool hs_sampled_set_rules_out(uint64_t address)
{
	_Atomic uint8_t *filter = hs_sampled_filter;
	return filter && !atomic_load_explicit(&filter[hs_sampled_filter_place(address)],
	                                       memory_order_relaxed);
}

void hs_sampled_set_start(void);
/* Empties it, while no thread records. */
void hs_sampled_set_stop(void);
void hs_sampled_set_add(struct hs_tracer_stack *stack, uint64_t address);

/* Says whether it was there. */
bool hs_sampled_set_remove(struct hs_tracer_stack *stack, uint64_t address);

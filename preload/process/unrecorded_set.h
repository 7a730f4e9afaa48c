/*
 * preload/process/unrecorded_set.h: the live blocks that were allocated during this pause, whose
 * frees cannot matter. It is one bit for each 8 bytes of the address ranges in use. Where it has
 * no room it forgets, which costs only a needless free in the trace.
 */
#pragma once

#include "preload/base/critical_section.h"

enum hs_allocation_kind {
	HS_ALLOCATION_HEAP,
	HS_ALLOCATION_MAPPING,
	HS_ALLOCATION_POOL,
	HS_ALLOCATION_COUNT
};

void hs_unrecorded_set_add(struct hs_tracer_stack *stack, enum hs_allocation_kind kind,
                           uint64_t address);

/* Says whether it was there. */
bool hs_unrecorded_set_remove(enum hs_allocation_kind kind, uint64_t address);

/* Call in a critical section. */
void hs_unrecorded_set_clear(void);

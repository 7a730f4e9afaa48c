/*
 * decoder/analysis/phases.h: what each stretch between two marks allocated and left behind.
 * A timeline drives this, and others only read it.
 */
#pragma once

#include "decoder/analysis/filter.h"

enum {
	/* A program may set a mark for each request. Later marks begin no phase. */
	HS_MOST_PHASES = 10000
};

struct hs_phase {
	char *name; /* Of the mark that began it; NULL before the first mark. */
	struct hs_instant start;
	struct hs_instant end;
	uint64_t peak_bytes; /* Of the whole heap, during the phase. */

	struct hs_weight allocated;
	struct hs_weight left; /* Of those blocks, what was live when the phase ended. */
	struct hs_weight live; /* And what still is, unless it is suppressed. */
	uint32_t top_stack;    /* That holds most of `live`, if there is any. */
	uint64_t top_stack_bytes;
};

struct hs_phases {
	HS_VECTOR(struct hs_phase) list; /* In order, and never empty. */
	uint64_t dropped_marks;

	HS_VECTOR(uint16_t) number_by_block; /* Its phase's index plus one, or 0. */
};

/* Drops all phases but the current one, which starts anew. All zeroes may be restarted. */
void hs_phases_restart(struct hs_phases *phases, struct hs_instant now, uint64_t heap_bytes);
void hs_phases_begin(struct hs_phases *phases, const char *name, struct hs_instant now,
                     uint64_t heap_bytes);
/* Works out what each phase still holds. */
void hs_phases_finish(struct hs_phases *phases, const struct hs_replay *replay,
                      struct hs_filter *filter, struct hs_instant now);
void hs_phases_free(struct hs_phases *phases);

/* The phase that an event belongs to. A mark belongs to the phase that it begins. */
const struct hs_phase *hs_phase_at(const struct hs_phases *phases, uint64_t event);

HS_INLINE void hs_phases_allocate(struct hs_phases *phases, uint32_t block_id,
                                  struct hs_weight weight, uint64_t heap_bytes)
{
	struct hs_phase *phase = &phases->list.items[phases->list.count - 1];
	*hs_vector_at_grown(&phases->number_by_block, block_id) = (uint16_t)phases->list.count;
	phase->peak_bytes = HS_MAX(phase->peak_bytes, heap_bytes);
	hs_weight_add(&phase->allocated, weight);
	hs_weight_add(&phase->left, weight);
}

HS_INLINE void hs_phases_release(struct hs_phases *phases, uint32_t block_id,
                                 struct hs_weight weight)
{
	uint16_t *number = hs_vector_at_grown(&phases->number_by_block, block_id);
	if (*number == phases->list.count) {
		phases->list.items[*number - 1].left.blocks -= weight.blocks;
		phases->list.items[*number - 1].left.bytes -= weight.bytes;
	}
	*number = 0;
}

/*
 * decoder/analysis/slices.h: a run cut into slices of time, with enough kept of each to give every
 * stack's exact figures for any run of whole slices afterwards.
 *
 * For the slices from A to B, add up the cells with `born` >= A and `slice` <= B: that is what
 * --from and --to give. What a stack held at the peak of slice P is the `live_bytes` of its cells
 * before P, plus the `peak_bytes` of those in P.
 */
#pragma once

#include "decoder/analysis/filter.h"

struct hs_slice {
	struct hs_instant end; /* It has every event up to that time, unless it ends at a mark. */
	const char *mark;      /* At which it ends, or NULL. */
	uint64_t peak_bytes;   /* Of the whole heap, whatever the filter. */
	struct hs_instant peak;
};

/* What happened during one slice to the blocks that one stack allocated in slice `born`. */
struct hs_slice_cell {
	uint32_t stack;
	uint16_t born;
	uint16_t slice;
	uint32_t part; /* Of the run: see `part_by_member`. */
	uint64_t allocations;
	uint64_t allocated_bytes;
	uint64_t temporary;
	int64_t live_blocks; /* The change over the slice. */
	int64_t live_bytes;
	int64_t peak_bytes; /* The change in live bytes from the slice's start to its peak. */
	uint64_t saved_for_peak;
	/* What ended processes took with them. It is live again in a range that reaches the end. */
	uint64_t left_blocks;
	uint64_t left_bytes;
};

typedef HS_VECTOR(struct hs_slice_cell) hs_slice_cells;

/* Adds a cell, or its figures to the like one that `index` knows of. */
void hs_slice_cells_add(hs_slice_cells *cells, struct hs_pair_table *index,
                        const struct hs_slice_cell *cell);

enum {
	HS_SLICES_MOST_MARKS = 64 /* Later marks end no slice. */
};

/* Set the first five members, and leave the rest zero. */
struct hs_slices {
	struct hs_filter *filter;
	uint64_t step_us; /* At least a thousandth of the run. */
	/* While there are more cells than this, the step doubles, up to `longest_step_us`. */
	size_t most_cells;
	uint64_t longest_step_us;
	const uint32_t *part_by_member; /* Of a merged replay: what is to be told apart. Or NULL. */

	HS_VECTOR(struct hs_slice) list;
	hs_slice_cells cells; /* By rising `slice`. */
	size_t mark_count;    /* All, whether they end a slice or not. */

	struct hs_slice open;
	uint64_t next_cut_us;
	uint64_t heap_bytes;
	size_t first_open_cell;
	struct hs_pair_table open_cells;
	HS_VECTOR(uint32_t) latest_cell_by_stack; /* A guess that spares most lookups. */
	HS_VECTOR(uint16_t) born_by_block;
	struct hs_string_pool marks;
};

/* The least round step, from a millisecond up, that cuts a run into no more than `most` slices. */
uint64_t hs_slices_step_us(uint64_t duration_us, size_t most);

/* Must hear every event from the first to the last: it applies the filter itself. */
struct hs_listener hs_slices_listener(struct hs_slices *slices);

void hs_slices_free(struct hs_slices *slices);

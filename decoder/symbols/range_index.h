/*
 * decoder/symbols/range_index.h: which of many address ranges, that may overlap, hold an address.
 */
#pragma once

#include "decoder/base/vector.h"

struct hs_range {
	uint64_t start;
	uint64_t end; /* One past the last address. */
	uint64_t value;
	uint64_t reach; /* The greatest end of this range and those before it. */
};

/* All zeroes is empty. */
struct hs_range_index {
	HS_VECTOR(struct hs_range) ranges;
	bool sorted;
};

/* Ignores a range that is empty or wraps around. */
void hs_range_index_add(struct hs_range_index *index, uint64_t start, uint64_t end, uint64_t value);

/*
 * The range that holds `address` and starts nearest to it; of equal starts, the one with the lowest
 * value. Pass a result as `previous` to get the next in that order. Adding moves the ranges.
 */
const struct hs_range *hs_range_index_find(struct hs_range_index *index, uint64_t address,
                                           const struct hs_range *previous);

/* By start. A search does this itself. */
void hs_range_index_sort(struct hs_range_index *index);

void hs_range_index_free(struct hs_range_index *index);

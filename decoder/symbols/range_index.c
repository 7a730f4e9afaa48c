#include "decoder/symbols/range_index.h"

void hs_range_index_add(struct hs_range_index *index, uint64_t start, uint64_t end, uint64_t value)
{
	if (start >= end)
		return;
	hs_vector_push(&index->ranges, { .start = start, .end = end, .value = value });
	index->sorted = false;
}

/* Searches go backwards, so of equal starts the lowest value comes last. */
static int compare_ranges(const void *left, const void *right)
{
	const struct hs_range *a = left;
	const struct hs_range *b = right;
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->value < b->value) - (a->value > b->value);
}

void hs_range_index_sort(struct hs_range_index *index)
{
	if (index->sorted)
		return;
	hs_vector_sort(&index->ranges, compare_ranges);
	uint64_t reach = 0;
	hs_vector_for_each(range, &index->ranges) {
		reach = HS_MAX(reach, range->end);
		range->reach = reach;
	}
	index->sorted = true;
}

static size_t count_starting_by(const struct hs_range_index *index, uint64_t address)
{
	size_t low = 0;
	for (size_t high = index->ranges.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (index->ranges.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct hs_range *hs_range_index_find(struct hs_range_index *index, uint64_t address,
                                           const struct hs_range *previous)
{
	hs_range_index_sort(index);
	const struct hs_range *ranges = index->ranges.items;
	size_t at = previous ? (size_t)(previous - ranges) : count_starting_by(index, address);
	while (at-- > 0 && ranges[at].reach > address) {
		if (ranges[at].end > address)
			return &ranges[at];
	}
	return NULL;
}

void hs_range_index_free(struct hs_range_index *index)
{
	hs_vector_free(&index->ranges);
}

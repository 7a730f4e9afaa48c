/* preload/base/sort.h: sorting in place, as qsort() may allocate. */
#pragma once

#include "preload/base/sys.h"

/* Shell's sort, by their starts. */
static inline void hs_sort_ranges(struct hs_address_range *ranges, size_t count)
{
	for (size_t gap = count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) {
		for (size_t i = gap; i < count; i++) {
			const struct hs_address_range moved = ranges[i];
			size_t at = i;
			for (; at >= gap && ranges[at - gap].start > moved.start; at -= gap)
				ranges[at] = ranges[at - gap];
			ranges[at] = moved;
		}
	}
}

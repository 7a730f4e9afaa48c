/* decoder/base/address_sort.h: sorts millions of blocks by address, which qsort() is slow at. */
#pragma once

#include "decoder/base/vector.h"

enum {
	HS_SORT_RADIX = 2048
};

HS_INLINE uint64_t hs_address_of_item(const char *items, size_t index, size_t item_bytes)
{
	return *(const uint64_t *)(items + index * item_bytes);
}

/* A radix sort, on the bits in which the addresses differ. It returns `items` or frees them. */
HS_INLINE void *hs_sorted_by_address(void *items, size_t count, size_t item_bytes)
{
	char *from = items;
	uint64_t varying = 0;
	bool is_sorted = true;
	for (size_t i = 1; i < count; i++) {
		uint64_t address = hs_address_of_item(from, i, item_bytes);
		uint64_t previous = hs_address_of_item(from, i - 1, item_bytes);
		varying |= address ^ previous;
		is_sorted &= previous <= address;
	}
	if (is_sorted)
		return items;

	char *to = hs_alloc_table(count, item_bytes);
	while (varying) {
		const int shift = __builtin_ctzll(varying);
		size_t starts[HS_SORT_RADIX + 1] = { 0 };
		for (size_t i = 0; i < count; i++)
			starts[(hs_address_of_item(from, i, item_bytes) >> shift) % HS_SORT_RADIX +
			       1]++;
		for (size_t digit = 1; digit < HS_SORT_RADIX; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++) {
			size_t digit =
				(hs_address_of_item(from, i, item_bytes) >> shift) % HS_SORT_RADIX;
			memcpy(to + starts[digit]++ * item_bytes, from + i * item_bytes,
			       item_bytes);
		}

		char *sorted = to;
		to = from;
		from = sorted;
		varying &= ~((uint64_t)(HS_SORT_RADIX - 1) << shift);
	}
	free(to);
	return from;
}

/* For items whose first member is `address`. */
#define hs_vector_sort_by_address(vector)                                                \
	do {                                                                             \
		_Static_assert(offsetof(__typeof__(*(vector)->items), address) == 0,     \
		               "the address comes first");                               \
		(vector)->items = hs_sorted_by_address((vector)->items, (vector)->count, \
		                                       sizeof(*(vector)->items));        \
		(vector)->capacity = (vector)->count;                                    \
	} while (0)

/* decoder/base/vector.h: a growing array of any type. All zeroes is an empty one. */
#pragma once

#include <string.h>

#include "decoder/base/memory.h"

#define HS_VECTOR(type)          \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

typedef HS_VECTOR(const char *) hs_word_list;

/* The macros below evaluate `vector` more than once. Growing moves the items. */

#define hs_vector_reserve(vector, wanted)                                                 \
	((vector)->items = hs_vector_grow((vector)->items, &(vector)->capacity, (wanted), \
	                                  sizeof(*(vector)->items)))

/* Takes the item last, so that it can be a compound literal with commas. */
#define hs_vector_push(vector, ...)                                 \
	do {                                                        \
		__typeof__(*(vector)->items) pushed_ = __VA_ARGS__; \
		hs_vector_reserve(vector, (vector)->count + 1);     \
		(vector)->items[(vector)->count++] = pushed_;       \
	} while (0)

/* Points to item `index`, after adding zeroed items until there is one. */
#define hs_vector_at_grown(vector, index)                                                  \
	({                                                                                 \
		size_t index_ = (index);                                                   \
		if (hs_unlikely(index_ >= (vector)->count)) {                              \
			hs_vector_reserve(vector, index_ + 1);                             \
			memset((vector)->items + (vector)->count, 0,                       \
			       (index_ + 1 - (vector)->count) * sizeof(*(vector)->items)); \
			(vector)->count = index_ + 1;                                      \
		}                                                                          \
		&(vector)->items[index_];                                                  \
	})

/* Declares `item` as a pointer to each item in turn. gcc 10 would make an __auto_type const. */
#define hs_vector_for_each(item, vector)                           \
	for (__typeof__(*(vector)->items) *item = (vector)->items; \
	     item && item < (vector)->items + (vector)->count; item++)

#define hs_vector_sort(vector, compare)                                                   \
	do {                                                                              \
		if ((vector)->count > 1)                                                  \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

#define hs_vector_free(vector)                            \
	do {                                              \
		free((void *)(vector)->items);            \
		(vector)->items = NULL;                   \
		(vector)->count = (vector)->capacity = 0; \
	} while (0)

static inline void *hs_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes)
{
	if (hs_likely(items && wanted <= *capacity))
		return items;
	*capacity = HS_MAX(wanted, *capacity + *capacity / 2 + 8);
	return hs_resize(items, *capacity, item_bytes);
}

/* For sorting, the lower first. */
static inline int hs_compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

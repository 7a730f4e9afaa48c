/* common/function.h: the entry points that an event can come through. */
#pragma once

#include "common/base.h"

/* The values are part of the trace format. */
enum hs_function {
	HS_FN_MALLOC = 0,
	HS_FN_FREE = 1,
	HS_FN_CALLOC = 2,
	HS_FN_REALLOC = 3,
	HS_FN_NEW = 4,
	HS_FN_DELETE = 5,
	HS_FN_NEW_ARRAY = 6,
	HS_FN_DELETE_ARRAY = 7,
	HS_FN_REALLOCARRAY = 8,
	HS_FN_MEMALIGN = 9,
	HS_FN_ALIGNED_ALLOC = 10,
	HS_FN_POSIX_MEMALIGN = 11,
	HS_FN_VALLOC = 12,
	HS_FN_PVALLOC = 13,
	HS_FN_MALLOCX = 14,
	HS_FN_RALLOCX = 15,
	HS_FN_XALLOCX = 16,
	HS_FN_DALLOCX = 17,
	HS_FN_MMAP = 18,
	HS_FN_MREMAP = 19,
	HS_FN_MUNMAP = 20,
	HS_FN_POOL_ALLOC = 21,
	HS_FN_POOL_FREE = 22,
	HS_FN_PTHREAD_CREATE = 23,
	HS_FN_LIMIT = 64, /* Every value, known or not, is below this. */
};

/* A block must be released by a function of the family that allocated it. */
enum hs_family {
	HS_FAMILY_MALLOC,
	HS_FAMILY_NEW,
	HS_FAMILY_NEW_ARRAY,
};

/* "unknown" for a value from a later writer. */
const char *hs_function_name(enum hs_function function);

static inline enum hs_family hs_function_family(enum hs_function function)
{
	if (function == HS_FN_NEW || function == HS_FN_DELETE)
		return HS_FAMILY_NEW;
	if (function == HS_FN_NEW_ARRAY || function == HS_FN_DELETE_ARRAY)
		return HS_FAMILY_NEW_ARRAY;
	return HS_FAMILY_MALLOC;
}

/* common/address_range.h: a stretch of a process's memory. */
#pragma once

#include "common/base.h"

struct hs_address_range {
	uint64_t start;
	uint64_t size;
};

HS_INLINE bool hs_range_holds(struct hs_address_range range, uint64_t address)
{
	return address - range.start < range.size;
}

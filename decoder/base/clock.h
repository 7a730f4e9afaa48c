/* decoder/base/clock.h: the system's clocks, in microseconds. */
#pragma once

#include <time.h>

#include "common/base.h"

static inline uint64_t hs_clock_us(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* tests/unit/unit.h: cmocka, after the headers it needs, and a seeded random source. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base.h"

/* cmocka 2 deprecates the only name that cmocka 1 has for this. */
#ifdef assert_uint_in_range
#undef assert_in_range
#define assert_in_range assert_uint_in_range
#endif

#define UNIT_TEST(name) static void name(void **unit_state __attribute__((unused)))

/* The next number of the sequence that `seed` stands in. */
static inline uint64_t unit_random(uint64_t *seed)
{
	return hs_mix(++*seed);
}

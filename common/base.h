/* common/base.h: the few macros and helpers that every part uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define hs_likely(condition) __builtin_expect(!!(condition), 1)
#define hs_unlikely(condition) __builtin_expect(!!(condition), 0)

#define HS_COLD __attribute__((cold, noinline))
#define HS_INLINE static inline __attribute__((always_inline))
#define HS_PRINTF(format_index, first_argument) \
	__attribute__((format(printf, format_index, first_argument)))

#define HS_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate an argument twice. */
#define HS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HS_MAX(a, b) ((a) > (b) ? (a) : (b))

#define HS_KIB ((size_t)1 << 10)
#define HS_MIB ((size_t)1 << 20)

/* `alignment` is a power of two. */
static inline uint64_t hs_align_down(uint64_t value, uint64_t alignment)
{
	return value & ~(alignment - 1);
}

static inline uint64_t hs_align_up(uint64_t value, uint64_t alignment)
{
	return hs_align_down(value + alignment - 1, alignment);
}

/* Spreads each bit of `value` over the whole result (SplitMix64's constants). */
static inline uint64_t hs_mix(uint64_t value)
{
	value += 0x9e3779b97f4a7c15;
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

#include "preload/interpreters/codes.h"

#include "preload/base/pages.h"

/* A bucket is one cache line. */
enum {
	BUCKET_BITS = 12,
	WAYS = 8
};

_Atomic uint64_t hs_code_departures;

static _Alignas(64) _Atomic uint64_t buckets[1 << BUCKET_BITS][WAYS];
static bool has_any;

static _Atomic uint64_t *bucket_of(uint64_t code)
{
	return buckets[code * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

static _Atomic uint64_t *find_in(_Atomic uint64_t *bucket, uint64_t value)
{
	for (size_t way = 0; way < WAYS; way++) {
		if (atomic_load_explicit(&bucket[way], memory_order_acquire) == value)
			return &bucket[way];
	}
	return NULL;
}

bool hs_code_is_written(uint64_t code)
{
	return find_in(bucket_of(code), code) != NULL;
}

void hs_code_died(uint64_t code)
{
	_Atomic uint64_t *place = find_in(bucket_of(code), code);
	if (place)
		*place = 0;
	/* Also if it was not found: another thread may be pushing it out, and have yet to count. */
	hs_code_departures++;
}

void hs_code_mark_written(uint64_t code)
{
	_Atomic uint64_t *bucket = bucket_of(code);
	_Atomic uint64_t *place = find_in(bucket, 0);
	has_any = true;
	*(place ? place : &bucket[hs_code_departures++ % WAYS]) = code;
}

void hs_codes_forget(void)
{
	if (has_any)
		hs_pages_clear((void *)buckets, sizeof(buckets));
	has_any = false;
	hs_code_departures++;
}

#include "preload/process/unrecorded_set.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"

enum {
	GRAIN_BITS = 3,
	REGION_BITS = 27, /* 128 MiB of addresses, in 2 MiB of bits. */
	BITMAP_BYTES = 1 << (REGION_BITS - GRAIN_BITS - 3),
	MAX_REGIONS = 4096,
	MAX_PROBES = 8,
};

static struct region {
	_Atomic uint64_t key; /* 0: vacant. Set after `bits`. */
	_Atomic uint64_t *bits;
} regions[MAX_REGIONS];

static uint64_t key_of(enum hs_allocation_kind kind, uint64_t address)
{
	return (address >> REGION_BITS) * HS_ALLOCATION_COUNT + kind + 1;
}

/* The key's region, or the vacancy for it, or NULL. */
static struct region *probe(uint64_t key)
{
	for (uint64_t i = 0; i < MAX_PROBES; i++) {
		struct region *region = &regions[(hs_mix(key) + i) % MAX_REGIONS];
		if (region->key == key || !region->key)
			return region;
	}
	return NULL;
}

static void add_region(void *argument)
{
	uint64_t key = *(const uint64_t *)argument;

	hs_lock(HS_LOCK_SELECTION);
	struct region *region = probe(key);
	if (region && !region->key) {
		region->bits = hs_pages_take(BITMAP_BYTES);
		region->key = region->bits ? key : 0;
	}
	hs_unlock(HS_LOCK_SELECTION);
}

static _Atomic uint64_t *word_of(uint64_t key, uint64_t address)
{
	const struct region *region = probe(key);
	if (!region || region->key != key || address % (1 << GRAIN_BITS))
		return NULL;
	return &region->bits[address % (1 << REGION_BITS) >> GRAIN_BITS >> 6];
}

static uint64_t bit_of(uint64_t address)
{
	return (uint64_t)1 << (address >> GRAIN_BITS & 63);
}

void hs_unrecorded_set_add(struct hs_tracer_stack *stack, enum hs_allocation_kind kind,
                           uint64_t address)
{
	uint64_t key = key_of(kind, address);
	const struct region *region = probe(key);
	if (region && !region->key)
		hs_run_critical(stack, add_region, &key);

	_Atomic uint64_t *word = word_of(key, address);
	if (word)
		*word |= bit_of(address);
}

bool hs_unrecorded_set_remove(enum hs_allocation_kind kind, uint64_t address)
{
	_Atomic uint64_t *word = word_of(key_of(kind, address), address);
	return word && atomic_fetch_and(word, ~bit_of(address)) & bit_of(address);
}

void hs_unrecorded_set_clear(void)
{
	for (const struct region *region = regions; region < regions + MAX_REGIONS; region++) {
		if (region->key)
			hs_pages_clear((void *)region->bits, BITMAP_BYTES);
	}
}

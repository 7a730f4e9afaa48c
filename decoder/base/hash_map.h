/* decoder/base/hash_map.h: a map from any 64-bit key to a 64-bit value. All zeroes is empty. */
#pragma once

#include "common/base.h"

struct hs_hash_entry {
	uint64_t key;
	uint64_t value;
};

struct hs_hash_map {
	struct hs_hash_entry *entries; /* Key 0 marks a vacancy, so that key is kept apart. */
	size_t capacity;
	size_t count;
	bool has_zero;
	struct hs_hash_entry zero;
};

/* A returned pointer holds until the next put or remove. */

uint64_t *hs_hash_map_find(const struct hs_hash_map *map, uint64_t key);

/* Finds the key, or adds it with the value 0. `added` may be NULL. */
uint64_t *hs_hash_map_put(struct hs_hash_map *map, uint64_t key, bool *added);

/* Says whether the key was there. */
bool hs_hash_map_remove(struct hs_hash_map *map, uint64_t key);

/* Visits the entries in no order: start with `*position` 0; NULL ends. */
const struct hs_hash_entry *hs_hash_map_next(const struct hs_hash_map *map, size_t *position);

void hs_hash_map_free(struct hs_hash_map *map);

/* For a map whose values are pointers: also passes each to free(). */
void hs_hash_map_free_with_values(struct hs_hash_map *map);

uint64_t hs_hash_bytes(const void *bytes, size_t size);

/* Two 32-bit ids as one key. */
static inline uint64_t hs_pair_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

#include "decoder/base/hash_map.h"

#include <string.h>

#include "decoder/base/memory.h"

static size_t home_of(const struct hs_hash_map *map, uint64_t key)
{
	return hs_mix(key) & (map->capacity - 1);
}

/* The key's entry, or the vacancy where it belongs. */
static struct hs_hash_entry *probe(const struct hs_hash_map *map, uint64_t key)
{
	size_t at = home_of(map, key);
	while (map->entries[at].key != key && map->entries[at].key != 0)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

static void grow(struct hs_hash_map *map)
{
	hs_auto_free struct hs_hash_entry *old = map->entries;
	size_t old_capacity = map->capacity;

	map->capacity = old_capacity ? old_capacity * 2 : 16;
	map->entries = hs_alloc_table(map->capacity, sizeof(*map->entries));
	for (size_t i = 0; i < old_capacity; i++) {
		if (old[i].key)
			*probe(map, old[i].key) = old[i];
	}
}

uint64_t *hs_hash_map_find(const struct hs_hash_map *map, uint64_t key)
{
	if (key == 0)
		return map->has_zero ? (uint64_t *)&map->zero.value : NULL;
	if (map->capacity == 0)
		return NULL;
	struct hs_hash_entry *entry = probe(map, key);
	return entry->key ? &entry->value : NULL;
}

uint64_t *hs_hash_map_put(struct hs_hash_map *map, uint64_t key, bool *added)
{
	if (map->count >= map->capacity / 4 * 3)
		grow(map);

	struct hs_hash_entry *entry = key ? probe(map, key) : &map->zero;
	bool is_new = key ? entry->key == 0 : !map->has_zero;
	if (is_new) {
		*entry = (struct hs_hash_entry){ .key = key };
		map->has_zero |= key == 0;
		map->count++;
	}
	if (added)
		*added = is_new;
	return &entry->value;
}

bool hs_hash_map_remove(struct hs_hash_map *map, uint64_t key)
{
	if (!hs_hash_map_find(map, key))
		return false;
	map->count--;
	if (key == 0) {
		map->has_zero = false;
		return true;
	}

	/* Later entries of the run move back, so that no probe meets a false vacancy. */
	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(probe(map, key) - map->entries);
	for (size_t at = (hole + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
		if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].key = 0;
	return true;
}

const struct hs_hash_entry *hs_hash_map_next(const struct hs_hash_map *map, size_t *position)
{
	while (*position < map->capacity) {
		const struct hs_hash_entry *entry = &map->entries[(*position)++];
		if (entry->key)
			return entry;
	}
	return (*position)++ == map->capacity && map->has_zero ? &map->zero : NULL;
}

void hs_hash_map_free(struct hs_hash_map *map)
{
	free(map->entries);
	*map = (struct hs_hash_map){ 0 };
}

void hs_hash_map_free_with_values(struct hs_hash_map *map)
{
	const struct hs_hash_entry *entry;
	for (size_t at = 0; (entry = hs_hash_map_next(map, &at));)
		free((void *)(uintptr_t)entry->value);
	hs_hash_map_free(map);
}

uint64_t hs_hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = size;
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;
		memcpy(&word, (const uint8_t *)bytes + at, HS_MIN(size - at, sizeof(word)));
		hash = hs_mix(hash ^ word);
	}
	return hash;
}

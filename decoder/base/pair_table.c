#include "decoder/base/pair_table.h"

enum {
	PREFETCH_AHEAD = 16
};

/*
 * A slot holds an id plus one in the bits that index the table, and more of the hash in the bits
 * above, so that most other pairs are passed over without being read. 0 is a vacancy.
 */

static uint64_t hash_of(uint32_t owner, uint64_t key)
{
	return hs_mix(key + ((uint64_t)owner << 40 | owner >> 24));
}

static uint32_t tag_of(uint64_t hash, size_t mask)
{
	return (uint32_t)(hash >> 32 & ~mask);
}

__attribute__((noinline)) static void grow(struct hs_pair_table *table)
{
	table->slot_count = table->slot_count ? table->slot_count * 2 : 256;
	if (table->slot_count > UINT32_MAX)
		hs_out_of_memory();
	free(table->slots);
	table->slots = hs_alloc(table->slot_count, sizeof(*table->slots));

	size_t mask = table->slot_count - 1;
	for (uint32_t id = 0; id < table->pairs.count; id++) {
		const struct hs_pair *pair = &table->pairs.items[id];
		if (id + PREFETCH_AHEAD < table->pairs.count) {
			const struct hs_pair *later = pair + PREFETCH_AHEAD;
			__builtin_prefetch(&table->slots[hash_of(later->owner, later->key) & mask]);
		}
		uint64_t hash = hash_of(pair->owner, pair->key);
		size_t at = hash & mask;
		while (table->slots[at])
			at = (at + 1) & mask;
		table->slots[at] = tag_of(hash, mask) | (id + 1);
	}
}

uint32_t hs_pair_table_id(struct hs_pair_table *table, uint32_t owner, uint64_t key)
{
	if (table->pairs.count >= table->slot_count / 4 * 3)
		grow(table);

	uint64_t hash = hash_of(owner, key);
	size_t mask = table->slot_count - 1;
	uint32_t tag = tag_of(hash, mask);
	size_t at = hash & mask;
	for (; table->slots[at]; at = (at + 1) & mask) {
		uint32_t id = (table->slots[at] ^ tag) - 1;
		if (id < mask && table->pairs.items[id].key == key &&
		    table->pairs.items[id].owner == owner)
			return id;
	}

	uint32_t id = (uint32_t)table->pairs.count;
	hs_vector_push(&table->pairs, { .key = key, .owner = owner });
	table->slots[at] = tag | (id + 1);
	return id;
}

void hs_pair_table_free(struct hs_pair_table *table)
{
	hs_vector_free(&table->pairs);
	free(table->slots);
	*table = (struct hs_pair_table){ 0 };
}

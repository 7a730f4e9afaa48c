#include "decoder/base/pair_table.h"

enum {
	PREFETCH_AHEAD = 16
};

/*
 * A slot holds an id plus one in its low bits, as many as `id_mask` has, and more of the hash in
 * the bits above, so that most other pairs are passed over without being read. 0 is a vacancy.
 */

static uint64_t hash_of(uint32_t owner, uint64_t key)
{
	return hs_mix(key + ((uint64_t)owner << 40 | owner >> 24));
}

static uint32_t tag_of(const struct hs_pair_table *table, uint64_t hash)
{
	return (uint32_t)(hash >> 32) & ~table->id_mask;
}

static bool has_slot(const struct hs_pair_table *table, size_t id)
{
	return !table->is_tree || (size_t)table->pairs.items[id].owner + 1 != id;
}

static bool is_crowded(const struct hs_pair_table *table)
{
	return table->slots_used >= table->slot_count / 4 * 3;
}

/* Makes room for another slot, and in it for another id. */
__attribute__((noinline)) static void grow(struct hs_pair_table *table)
{
	if (is_crowded(table))
		table->slot_count = table->slot_count ? table->slot_count * 2 : 256;
	while (table->id_mask < UINT32_MAX && table->id_mask / 4 <= table->pairs.count)
		table->id_mask = table->id_mask * 2 + 1;
	free(table->slots);
	table->slots = hs_alloc_table(table->slot_count, sizeof(*table->slots));

	size_t mask = table->slot_count - 1;
	for (uint32_t id = 0; id < table->pairs.count; id++) {
		const struct hs_pair *pair = &table->pairs.items[id];
		if (id + PREFETCH_AHEAD < table->pairs.count &&
		    has_slot(table, id + PREFETCH_AHEAD)) {
			const struct hs_pair *later = pair + PREFETCH_AHEAD;
			__builtin_prefetch(&table->slots[hash_of(later->owner, later->key) & mask]);
		}
		if (!has_slot(table, id))
			continue;
		uint64_t hash = hash_of(pair->owner, pair->key);
		size_t at = hash & mask;
		while (table->slots[at])
			at = (at + 1) & mask;
		table->slots[at] = tag_of(table, hash) | (id + 1);
	}
}

static bool is_pair(const struct hs_pair_table *table, size_t id, uint32_t owner, uint64_t key)
{
	return table->pairs.items[id].key == key && table->pairs.items[id].owner == owner;
}

static uint32_t append(struct hs_pair_table *table, uint32_t owner, uint64_t key)
{
	if (table->pairs.count >= INT32_MAX)
		hs_out_of_memory();
	hs_vector_push(&table->pairs, { .key = key, .owner = owner });
	return (uint32_t)table->pairs.count - 1;
}

uint32_t hs_pair_table_id(struct hs_pair_table *table, uint32_t owner, uint64_t key)
{
	if (table->is_tree) {
		size_t follower = (size_t)owner + 1;
		if (follower == table->pairs.count)
			return append(table, owner, key);
		if (follower < table->pairs.count && is_pair(table, follower, owner, key))
			return (uint32_t)follower;
	}
	if (is_crowded(table) || table->pairs.count >= table->id_mask)
		grow(table);

	uint64_t hash = hash_of(owner, key);
	size_t mask = table->slot_count - 1;
	uint32_t tag = tag_of(table, hash);
	size_t at = hash & mask;
	for (; table->slots[at]; at = (at + 1) & mask) {
		uint32_t id = (table->slots[at] ^ tag) - 1;
		if (id < table->id_mask && is_pair(table, id, owner, key))
			return id;
	}

	uint32_t id = append(table, owner, key);
	table->slots[at] = tag | (id + 1);
	table->slots_used++;
	return id;
}

void hs_pair_table_free(struct hs_pair_table *table)
{
	hs_vector_free(&table->pairs);
	free(table->slots);
	*table = (struct hs_pair_table){ 0 };
}

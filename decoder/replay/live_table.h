/*
 * decoder/replay/live_table.h: the live blocks, by address.
 *
 * Records lie in one array and are linked from their buckets by id; id 0 means none. The record
 * that was given back last is used first, so a program's churn stays in the processor's cache.
 */
#pragma once

#include "decoder/base/vector.h"
#include "decoder/replay/heap.h"

enum {
	HS_SPARES_AHEAD = 8
};

struct hs_live_table {
	HS_VECTOR(struct hs_live_block) blocks; /* By id. Only live_table.c grows it. */
	/* Apart from the records, so that taking one does not wait for a record to be read. */
	uint32_t *spare_ids;
	size_t spare_count;
	uint32_t *buckets;
	uint64_t bucket_mask;
	uint64_t seed;
};

void hs_live_table_init(struct hs_live_table *table);
void hs_live_table_free(struct hs_live_table *table);

/* Neighbouring blocks get neighbouring buckets, since programs tend to visit them in turn. */
HS_INLINE uint32_t *hs_live_bucket(const struct hs_live_table *table, uint64_t address)
{
	uint64_t region = ((address >> 12) ^ table->seed) * 0x9e3779b97f4a7c15 >> 32;
	return &table->buckets[(region + (address >> 4)) & table->bucket_mask];
}

/* The link that holds the block's id, or else the 0 at the end of its bucket. */
HS_INLINE uint32_t *hs_live_link(const struct hs_live_table *table, uint64_t address)
{
	uint32_t *link = hs_live_bucket(table, address);
	while (*link && table->blocks.items[*link].address != address)
		link = &table->blocks.items[*link].next;
	return link;
}

/* Takes the block out of its bucket; its record stays. Returns its id, or 0 if there is none. */
HS_INLINE uint32_t hs_live_unlink(struct hs_live_table *table, uint64_t address)
{
	uint32_t *link = hs_live_link(table, address);
	uint32_t id = *link;
	if (hs_likely(id))
		*link = table->blocks.items[id].next;
	return id;
}

/* No linked block may have the same address. */
HS_INLINE void hs_live_insert(struct hs_live_table *table, uint32_t id)
{
	uint32_t *bucket = hs_live_bucket(table, table->blocks.items[id].address);
	table->blocks.items[id].next = *bucket;
	*bucket = id;
}

/* Adds a spare record. Records and links may move. */
void hs_live_make_room(struct hs_live_table *table);

/* A spare record, of which there must be one, for the caller to fill in. */
HS_INLINE uint32_t hs_live_take_record(struct hs_live_table *table)
{
	size_t count = --table->spare_count;
	if (count >= HS_SPARES_AHEAD) {
		const struct hs_live_block *later =
			&table->blocks.items[table->spare_ids[count - HS_SPARES_AHEAD]];
		__builtin_prefetch(&later->address, 1);
		__builtin_prefetch(&later->dither, 1);
	}
	return table->spare_ids[count];
}

/* The record is in no bucket, and not in use. */
HS_INLINE void hs_live_give_back(struct hs_live_table *table, uint32_t id)
{
	table->spare_ids[table->spare_count++] = id;
}

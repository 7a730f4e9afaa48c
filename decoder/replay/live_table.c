#include "decoder/replay/live_table.h"

enum {
	FIRST_BUCKETS = 1 << 12
};

_Static_assert(sizeof(struct hs_live_block) == 40, "the decoder's memory is mostly these");

void hs_live_table_init(struct hs_live_table *table)
{
	*table = (struct hs_live_table){
		.buckets = hs_alloc(FIRST_BUCKETS, sizeof(*table->buckets)),
		.bucket_mask = FIRST_BUCKETS - 1,
	};
	/* Differs from run to run, so that no trace can be made to fill one chain. */
	table->seed = hs_mix((uintptr_t)table->buckets);
	hs_vector_push(&table->blocks, { 0 });
}

void hs_live_table_free(struct hs_live_table *table)
{
	hs_vector_free(&table->blocks);
	free(table->buckets);
	table->buckets = NULL;
}

/* Goes by the chains, because a block in the middle of a realloc is live but must stay out. */
HS_COLD static void double_buckets(struct hs_live_table *table)
{
	hs_auto_free uint32_t *old = table->buckets;
	size_t old_count = table->bucket_mask + 1;
	table->buckets = hs_alloc(2 * old_count, sizeof(*table->buckets));
	table->bucket_mask = 2 * old_count - 1;

	for (size_t i = 0; i < old_count; i++) {
		for (uint32_t id = old[i], next; id; id = next) {
			next = table->blocks.items[id].next;
			hs_live_insert(table, id);
		}
	}
}

uint32_t hs_live_add_record(struct hs_live_table *table)
{
	if (table->blocks.count == UINT32_MAX)
		hs_out_of_memory();
	if (table->blocks.count > table->bucket_mask / 2)
		double_buckets(table);
	hs_vector_reserve(&table->blocks, table->blocks.count + 1);
	return (uint32_t)table->blocks.count++;
}

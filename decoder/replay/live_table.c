#include "decoder/replay/live_table.h"

#include <sys/mman.h>

enum {
	FIRST_BUCKETS = 1 << 14,
	FIRST_RECORDS = 1 << 10,
	HUGE_PAGE_BYTES = 2 << 20,
};

_Static_assert(sizeof(struct hs_live_block) == 40, "the decoder's memory is mostly these");

/* The kernel aligns a mapping of whole huge pages so that it can use them. */
static size_t mapped_bytes(size_t bytes)
{
	return bytes < HUGE_PAGE_BYTES / 2 ? bytes : hs_align_up(bytes, HUGE_PAGE_BYTES);
}

/* Not from malloc: with small pages, nearly every look-up in a large table misses the TLB. */
static void *grow_pages(void *old, size_t old_bytes, size_t bytes)
{
	bytes = mapped_bytes(bytes);
	void *pages =
		old ? mremap(old, mapped_bytes(old_bytes), bytes, MREMAP_MAYMOVE)
		    : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		hs_out_of_memory();
	madvise(pages, bytes, MADV_HUGEPAGE);
	return pages;
}

static void make_buckets(struct hs_live_table *table, size_t count)
{
	table->buckets = grow_pages(NULL, 0, count * sizeof(*table->buckets));
	table->bucket_mask = count - 1;
}

static void drop_buckets(struct hs_live_table *table)
{
	munmap(table->buckets, mapped_bytes((table->bucket_mask + 1) * sizeof(*table->buckets)));
}

static void reserve_records(struct hs_live_table *table, size_t count)
{
	const size_t record_bytes = sizeof(struct hs_live_block);
	table->blocks.items = grow_pages(table->blocks.items, table->blocks.capacity * record_bytes,
	                                 count * record_bytes);
	table->spare_ids = hs_resize(table->spare_ids, count, sizeof(*table->spare_ids));
	table->blocks.capacity = count;
}

void hs_live_table_init(struct hs_live_table *table)
{
	*table = (struct hs_live_table){ .blocks.count = 1 };
	make_buckets(table, FIRST_BUCKETS);
	reserve_records(table, FIRST_RECORDS);
	/* Differs from run to run, so that no trace can be made to fill one bucket. */
	table->seed = hs_mix((uintptr_t)table->buckets);
}

void hs_live_table_free(struct hs_live_table *table)
{
	drop_buckets(table);
	munmap(table->blocks.items,
	       mapped_bytes(table->blocks.capacity * sizeof(struct hs_live_block)));
	free(table->spare_ids);
	*table = (struct hs_live_table){ 0 };
}

static void double_buckets(struct hs_live_table *table)
{
	drop_buckets(table);
	make_buckets(table, 2 * (table->bucket_mask + 1));
	for (uint32_t id = 1; id < table->blocks.count; id++) {
		if (table->blocks.items[id].in_use && !table->blocks.items[id].detached)
			hs_live_insert(table, id);
	}
}

void hs_live_make_room(struct hs_live_table *table)
{
	if (table->blocks.count == UINT32_MAX)
		hs_out_of_memory();
	if (table->blocks.count > table->bucket_mask / 2)
		double_buckets(table);
	if (table->blocks.count == table->blocks.capacity)
		reserve_records(table, table->blocks.count + table->blocks.count / 2);

	hs_live_give_back(table, (uint32_t)table->blocks.count++);
}

#include "decoder/analysis/ledger.h"

struct hs_ledger_stack {
	struct hs_weight allocated; /* By calls that resized no block. */
	struct hs_weight resized;
	struct hs_weight freed;
	/* A stack's blocks tend to be freed from one place, which saves a search. */
	uint32_t latest_caller;
	uint32_t latest_entry; /* Plus one. */
};

static void add_amounts(struct hs_ledger_amounts *sum, struct hs_ledger_amounts amounts)
{
	sum->events += amounts.events;
	sum->allocated_bytes += amounts.allocated_bytes;
	sum->freed_bytes += amounts.freed_bytes;
}

/* `actor` is a stack for a reallocation, and a location for a deallocation. */
static uint32_t entry_of(struct hs_ledger *ledger, enum hs_ledger_section section, uint32_t actor,
                         uint32_t old_stack)
{
	uint32_t entry = hs_pair_table_id(&ledger->entries, section, hs_pair_key(actor, old_stack));
	hs_vector_at_grown(&ledger->amounts_by_entry, entry);
	return entry;
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_ledger *ledger = context;
	hs_weight_add(&hs_vector_at_grown(&ledger->by_stack, block->stack)->allocated,
	              hs_replay_weight(replay, block));
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct hs_ledger *ledger = context;
	struct hs_ledger_stack *old = hs_vector_at_grown(&ledger->by_stack, freed->block->stack);
	struct hs_weight weight = hs_replay_weight(replay, freed->block);

	if (!old->latest_entry || old->latest_caller != freed->caller) {
		old->latest_caller = freed->caller;
		old->latest_entry = 1 + entry_of(ledger, HS_LEDGER_DEALLOCATIONS, freed->caller,
		                                 freed->block->stack);
	}
	hs_weight_add(&old->freed, weight);
	add_amounts(&ledger->amounts_by_entry.items[old->latest_entry - 1],
	            (struct hs_ledger_amounts){ weight.blocks, 0, weight.bytes });
}

static void on_reallocate(void *context, struct hs_replay *replay, const struct hs_free *old,
                          const struct hs_live_block *block)
{
	struct hs_ledger *ledger = context;
	struct hs_weight before = hs_replay_weight(replay, old->block);
	struct hs_weight after = hs_replay_weight(replay, block);
	uint32_t entry = entry_of(ledger, HS_LEDGER_REALLOCATIONS, block->stack, old->block->stack);

	hs_weight_add(&hs_vector_at_grown(&ledger->by_stack, old->block->stack)->freed, before);
	hs_weight_add(&hs_vector_at_grown(&ledger->by_stack, block->stack)->resized, after);
	add_amounts(&ledger->amounts_by_entry.items[entry],
	            (struct hs_ledger_amounts){ after.blocks, after.bytes, before.bytes });
}

static void on_unmatched_free(void *context, struct hs_replay *replay,
                              const struct hs_unmatched_free *call)
{
	(void)replay;
	(void)call;
	((struct hs_ledger *)context)->unmatched_frees++;
}

struct hs_listener hs_ledger_listener(struct hs_ledger *ledger)
{
	return (struct hs_listener){
		.context = ledger,
		.allocate = on_allocate,
		.free = on_free,
		.reallocate = on_reallocate,
		.unmatched_free = on_unmatched_free,
	};
}

/* What turns the counts by stack into counts by line. */
struct merger {
	struct hs_ledger *ledger;
	struct hs_stacks *stacks;
	struct hs_pair_table places;
	struct hs_pair_table lines;
	struct hs_hash_map override_by_row_and_line[HS_LEDGER_SECTIONS];
};

/* Copies of a line, inlined or in several modules, are one. Without a line, an address is one. */
static uint32_t line_of(struct merger *merger, struct hs_frame frame)
{
	uint32_t place =
		frame.line ? hs_pair_table_id(&merger->places, frame.line, (uintptr_t)frame.file)
			   : hs_pair_table_id(&merger->places, 0, (uintptr_t)frame.module);
	uint64_t within = frame.line ? (uintptr_t)frame.function : frame.offset;

	uint32_t line = hs_pair_table_id(&merger->lines, place, within);
	if (line == merger->ledger->lines.count)
		hs_vector_push(&merger->ledger->lines, frame);
	return line;
}

static uint32_t line_of_stack(struct merger *merger, uint32_t stack)
{
	return line_of(merger, hs_allocating_frame(merger->stacks, stack));
}

/* Until they are sorted, rows and holdings are kept at the index of their line. */
static struct hs_ledger_row *row_of(struct merger *merger, enum hs_ledger_section section,
                                    uint32_t line)
{
	struct hs_ledger_row *row = hs_vector_at_grown(&merger->ledger->rows[section], line);
	row->line = line;
	return row;
}

static void merge_stack(struct merger *merger, struct hs_filter *filter, uint32_t stack)
{
	struct hs_ledger *ledger = merger->ledger;
	const struct hs_ledger_stack *counts = &ledger->by_stack.items[stack];
	struct hs_weight live = counts->allocated;
	hs_weight_add(&live, counts->resized);
	if (!live.blocks)
		return;

	uint32_t line = line_of_stack(merger, stack);
	add_amounts(
		&row_of(merger, HS_LEDGER_ALLOCATIONS, line)->amounts,
		(struct hs_ledger_amounts){ counts->allocated.blocks, counts->allocated.bytes, 0 });

	struct hs_ledger_holding *holding = hs_vector_at_grown(&ledger->holdings, line);
	holding->line = line;
	holding->allocations += live.blocks;
	holding->frees += counts->freed.blocks;
	live.blocks -= counts->freed.blocks;
	live.bytes -= counts->freed.bytes;
	if (live.blocks && hs_filter_suppression(filter, stack)) {
		hs_weight_add(&ledger->suppressed, live);
	} else {
		hs_weight_add(&holding->live, live);
		hs_weight_add(&ledger->live, live);
	}
}

static void merge_entry(struct merger *merger, const struct hs_pair *entry,
                        struct hs_ledger_amounts amounts)
{
	enum hs_ledger_section section = entry->owner;
	uint32_t actor = (uint32_t)(entry->key >> 32);
	uint32_t old_line = line_of_stack(merger, (uint32_t)entry->key);
	uint32_t line = section == HS_LEDGER_REALLOCATIONS
	                        ? line_of_stack(merger, actor)
	                        : line_of(merger, hs_calling_frame(merger->stacks, actor));
	struct hs_ledger_row *row = row_of(merger, section, line);

	bool added;
	uint64_t *index = hs_hash_map_put(&merger->override_by_row_and_line[section],
	                                  hs_pair_key(line, old_line), &added);
	if (added) {
		*index = row->overrides.count;
		hs_vector_push(&row->overrides, { .line = old_line });
	}
	add_amounts(&row->overrides.items[*index].amounts, amounts);
	add_amounts(&row->amounts, amounts);
}

static int compare_amounts(const struct hs_ledger_amounts *a, const struct hs_ledger_amounts *b)
{
	int order = hs_compare_u64(b->events, a->events);
	return order ? order
	             : hs_compare_u64(b->allocated_bytes + b->freed_bytes,
	                              a->allocated_bytes + a->freed_bytes);
}

static int compare_overrides(const void *left, const void *right)
{
	const struct hs_ledger_override *a = left, *b = right;
	int order = compare_amounts(&a->amounts, &b->amounts);
	return order ? order : hs_compare_u64(a->line, b->line);
}

static int compare_rows(const void *left, const void *right)
{
	const struct hs_ledger_row *a = left, *b = right;
	int order = compare_amounts(&a->amounts, &b->amounts);
	return order ? order : hs_compare_u64(a->line, b->line);
}

static int compare_holdings(const void *left, const void *right)
{
	const struct hs_ledger_holding *a = left, *b = right;
	int order = hs_compare_u64(b->live.bytes, a->live.bytes);
	order = order ? order : hs_compare_u64(b->live.blocks, a->live.blocks);
	return order ? order : hs_compare_u64(a->line, b->line);
}

/* Sorting brings the empty ones to the end. */
static void put_in_order(struct hs_ledger *ledger)
{
	for (hs_ledger_rows *rows = ledger->rows; rows < ledger->rows + HS_LEDGER_SECTIONS;
	     rows++) {
		hs_vector_for_each(row, rows)
			hs_vector_sort(&row->overrides, compare_overrides);
		hs_vector_sort(rows, compare_rows);
		while (rows->count && !rows->items[rows->count - 1].amounts.events)
			rows->count--;
	}
	hs_vector_sort(&ledger->holdings, compare_holdings);
	while (ledger->holdings.count &&
	       !ledger->holdings.items[ledger->holdings.count - 1].live.blocks)
		ledger->holdings.count--;
}

void hs_ledger_finish(struct hs_ledger *ledger, struct hs_filter *filter)
{
	struct merger merger = { .ledger = ledger, .stacks = filter->stacks };

	for (uint32_t stack = 0; stack < ledger->by_stack.count; stack++)
		merge_stack(&merger, filter, stack);
	for (size_t i = 0; i < ledger->amounts_by_entry.count; i++)
		merge_entry(&merger, &ledger->entries.pairs.items[i],
		            ledger->amounts_by_entry.items[i]);
	put_in_order(ledger);

	hs_pair_table_free(&merger.places);
	hs_pair_table_free(&merger.lines);
	for (size_t i = 0; i < HS_LEDGER_SECTIONS; i++)
		hs_hash_map_free(&merger.override_by_row_and_line[i]);
}

void hs_ledger_free(struct hs_ledger *ledger)
{
	for (size_t i = 0; i < HS_LEDGER_SECTIONS; i++) {
		hs_vector_for_each(row, &ledger->rows[i])
			hs_vector_free(&row->overrides);
		hs_vector_free(&ledger->rows[i]);
	}
	hs_vector_free(&ledger->lines);
	hs_vector_free(&ledger->holdings);
	hs_vector_free(&ledger->by_stack);
	hs_pair_table_free(&ledger->entries);
	hs_vector_free(&ledger->amounts_by_entry);
}

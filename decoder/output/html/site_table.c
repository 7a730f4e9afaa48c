#include "decoder/output/html/site_table.h"

#include <inttypes.h>
#include <math.h>

#include "decoder/output/html/columns.h"
#include "decoder/stacks/group.h"
#include "decoder/stacks/runtime.h"

/* What a stack is ranked by. */
struct standing {
	uint32_t stack;
	size_t cell_count;
	double allocations;
	double allocated_bytes;
	double temporary;
	double live_bytes;
	double left_bytes;
	double most_held_bytes;
	double share; /* Its greatest of any total. */
	bool is_folded;
};

typedef HS_VECTOR(struct standing) standing_list;

static void add_cell(struct standing *sum, const struct hs_slice_cell *cell)
{
	sum->cell_count++;
	sum->allocations += (double)cell->allocations;
	sum->allocated_bytes += (double)cell->allocated_bytes;
	sum->temporary += (double)cell->temporary;
	sum->most_held_bytes =
		fmax(sum->most_held_bytes, sum->live_bytes + (double)cell->peak_bytes);
	sum->live_bytes += (double)cell->live_bytes;
	sum->left_bytes += (double)cell->left_bytes;
}

static double greatest_share(const struct standing *part, const struct standing *total)
{
	const double shares[] = {
		part->allocations / (total->allocations + 1),
		part->allocated_bytes / (total->allocated_bytes + 1),
		part->temporary / (total->temporary + 1),
		(part->live_bytes + part->left_bytes) / (total->live_bytes + total->left_bytes + 1),
		part->most_held_bytes / (total->most_held_bytes + 1),
	};
	double greatest = 0;
	for (size_t i = 0; i < HS_COUNT_OF(shares); i++)
		greatest = fmax(greatest, shares[i]);
	return greatest;
}

static standing_list standings_of(const struct hs_slices *slices)
{
	standing_list list = { 0 };
	struct hs_pair_table index = { 0 };
	struct standing total = { 0 };

	hs_vector_for_each(cell, &slices->cells) {
		struct standing *standing =
			hs_vector_at_grown(&list, hs_pair_table_id(&index, cell->stack, 0));
		standing->stack = cell->stack;
		add_cell(standing, cell);
		add_cell(&total, cell);
	}
	hs_vector_for_each(standing, &list)
		standing->share = greatest_share(standing, &total);
	hs_pair_table_free(&index);
	return list;
}

static int compare_stacks(const void *a, const void *b)
{
	return hs_compare_u64(((const struct standing *)a)->stack,
	                      ((const struct standing *)b)->stack);
}

static int compare_shares(const void *a, const void *b)
{
	double first = ((const struct standing *)a)->share;
	double second = ((const struct standing *)b)->share;
	return first > second ? -1 : first < second ? 1 : compare_stacks(a, b);
}

static size_t fold_least(standing_list *list, size_t most_stacks)
{
	size_t kept = 0;
	size_t cell_count = 0;

	hs_vector_sort(list, compare_shares);
	hs_vector_for_each(standing, list) {
		cell_count += standing->cell_count;
		standing->is_folded = kept == most_stacks || cell_count > HS_PAGE_MOST_CELLS;
		kept += !standing->is_folded;
	}
	return list->count - kept;
}

struct hs_page_site hs_site_table_site(struct hs_site_table *table, uint32_t stack, bool is_folded,
                                       const uint64_t keys[3])
{
	struct hs_stacks *stacks = table->stacks.style.stacks;
	struct hs_page_site site = { .node = is_folded ? hs_stack_table_add_folded(&table->stacks,
		                                                                   stack)
		                                       : hs_site_table_node(table, stack) };
	const char *label = hs_runtime_label(stacks, stack);
	for (enum hs_grouping by = HS_BY_LINE; by <= HS_BY_FUNCTION; by++) {
		site.rows[by] = hs_pair_table_id(&table->rows, by, keys[by]);
		if (label)
			*hs_hash_map_put(&table->label_by_row, site.rows[by], NULL) =
				(uintptr_t)label;
	}
	site.rows[HS_BY_STACK] =
		hs_pair_table_id(&table->stack_rows, is_folded,
	                         is_folded ? keys[HS_BY_LINE] : hs_site_key(stacks, stack));
	return site;
}

void hs_site_table_fill(struct hs_site_table *table, const struct hs_slices *slices,
                        size_t most_stacks)
{
	struct hs_stacks *stacks = table->stacks.style.stacks;
	standing_list list = standings_of(slices);
	table->stack_count = list.count;
	table->folded_stack_count = most_stacks ? fold_least(&list, most_stacks) : 0;

	/* In order of first use, neighbours are alike, which compresses well. */
	hs_vector_sort(&list, compare_stacks);
	hs_vector_for_each(standing, &list) {
		const uint32_t stack = standing->stack;
		struct hs_page_site site = hs_site_table_site(
			table, stack, standing->is_folded,
			(uint64_t[]){ 0, hs_group_key_by(stacks, stack, HS_BY_LINE),
		                      hs_group_key_by(stacks, stack, HS_BY_FUNCTION) });
		site.is_suppressed = hs_filter_suppression(slices->filter, stack) != NULL;
		*hs_vector_at_grown(&table->by_stack, stack) = site;
	}
	hs_vector_free(&list);
}

uint32_t hs_site_table_node(struct hs_site_table *table, uint32_t stack)
{
	const uint32_t node = stack < table->by_stack.count ? table->by_stack.items[stack].node : 0;
	return node ? node : hs_stack_table_add(&table->stacks, stack);
}

static uint64_t cell_key(const struct hs_slice_cell *cell)
{
	return hs_pair_key(cell->stack, (uint32_t)cell->slice << 16 | cell->born);
}

static int compare_cells(const void *a, const void *b)
{
	return hs_compare_u64(cell_key(a), cell_key(b));
}

/* In order, with a site in place of each `stack`, and those merged that then coincide. */
static hs_slice_cells cells_by_site(const struct hs_site_table *table, const hs_slice_cells *cells,
                                    hs_page_sites *sites)
{
	hs_slice_cells merged = { 0 };
	struct hs_pair_table index = { 0 }, numbers = { 0 };
	hs_vector_for_each(cell, cells) {
		struct hs_page_site site = table->by_stack.items[cell->stack];
		struct hs_slice_cell renamed = *cell;
		site.part = cell->part;
		renamed.stack = hs_pair_table_id(&numbers, site.rows[HS_BY_STACK],
		                                 hs_pair_key(site.part, site.is_suppressed));
		*hs_vector_at_grown(sites, renamed.stack) = site;
		hs_slice_cells_add(&merged, &index, &renamed);
	}
	hs_pair_table_free(&index);
	hs_pair_table_free(&numbers);
	hs_vector_sort(&merged, compare_cells);
	return merged;
}

static void write_cells(struct hs_json *json, const hs_slice_cells *cells)
{
	hs_json_begin_object(json, "cells");
	HS_JSON_COLUMN(json, "site_step", cell, cells,
	               cell == cells->items ? 0 : cell->stack - cell[-1].stack);
	HS_JSON_COLUMN(json, "slice_step", cell, cells,
	               cell->slice - (cell == cells->items ? 0 : cell[-1].slice));
	HS_JSON_COLUMN(json, "age", cell, cells, cell->slice - cell->born);
	HS_JSON_COLUMN(json, "allocations", cell, cells, cell->allocations);
	HS_JSON_COLUMN(json, "allocated_bytes", cell, cells, cell->allocated_bytes);
	HS_JSON_COLUMN(json, "temporary", cell, cells, cell->temporary);
	HS_JSON_COLUMN(json, "live_blocks", cell, cells, cell->live_blocks);
	HS_JSON_COLUMN(json, "live_bytes", cell, cells, cell->live_bytes);
	HS_JSON_COLUMN(json, "peak_bytes", cell, cells, cell->peak_bytes);
	HS_JSON_COLUMN(json, "left_blocks", cell, cells, cell->left_blocks);
	HS_JSON_COLUMN(json, "left_bytes", cell, cells, cell->left_bytes);
	hs_json_end_object(json);
}

/* As --from and --to take it. The caller frees it. */
static char *moment_of(const struct hs_slices *slices, const struct hs_slice *slice)
{
	if (!slice->mark)
		return hs_format("%.15gs", (double)slice->end.time_us / 1e6);
	size_t number = 0;
	for (const struct hs_slice *other = slices->list.items; other <= slice; other++)
		number += other->mark == slice->mark;
	if (number == 1 && *slice->mark)
		return hs_format("mark:%s", slice->mark);

	hs_auto_free char *name = hs_format("%s#%zu", slice->mark, number);
	hs_vector_for_each(other, &slices->list) {
		if (other->mark && strcmp(other->mark, name) == 0)
			return hs_format("event:%" PRIu64, slice->end.event);
	}
	return hs_format("mark:%s", name);
}

static void write_slices(struct hs_json *json, const struct hs_slices *slices)
{
	hs_json_uint(json, "step_us", slices->step_us);
	hs_json_uint(json, "mark_count", slices->mark_count);
	hs_json_begin_array(json, "slices");
	hs_vector_for_each(slice, &slices->list) {
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, "end_us", slice->end.time_us);
		hs_auto_free char *moment = moment_of(slices, slice);
		hs_json_string(json, "moment", moment);
		hs_json_uint(json, "event", slice->end.event);
		hs_json_uint(json, "peak_event", slice->peak.event);
		hs_json_string(json, "mark", slice->mark);
		hs_json_uint(json, "peak_bytes", slice->peak_bytes);
		hs_json_uint(json, "peak_us", slice->peak.time_us);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_page_write_sites(struct hs_json *json, const hs_page_sites *sites)
{
	HS_JSON_COLUMN(json, "node_step", row, sites,
	               (int64_t)row->node - (row == sites->items ? 0 : row[-1].node));
	HS_JSON_COLUMN(json, "stack_step", row, sites,
	               (int64_t)row->rows[HS_BY_STACK] -
	                       (row == sites->items ? 0 : row[-1].rows[HS_BY_STACK]));
	HS_JSON_COLUMN(json, "line", row, sites, row->rows[HS_BY_LINE]);
	HS_JSON_COLUMN(json, "function", row, sites, row->rows[HS_BY_FUNCTION]);
}

void hs_site_table_write(struct hs_json *json, const struct hs_site_table *table,
                         const struct hs_slices *slices)
{
	hs_page_sites sites = { 0 };
	hs_slice_cells cells = cells_by_site(table, &slices->cells, &sites);
	hs_json_begin_object(json, NULL);
	hs_json_begin_object(json, "sites");
	hs_json_uint(json, "stack_count", table->stack_count);
	hs_json_uint(json, "folded_stack_count", table->folded_stack_count);
	hs_page_write_sites(json, &sites);
	HS_JSON_COLUMN(json, "part", row, &sites, row->part);
	HS_JSON_COLUMN(json, "suppressed", row, &sites, row->is_suppressed);
	hs_json_end_object(json);

	write_slices(json, slices);
	write_cells(json, &cells);
	hs_json_end_object(json);
	hs_vector_free(&cells);
	hs_vector_free(&sites);
}

void hs_site_table_write_labels(struct hs_json *json, const struct hs_site_table *table)
{
	const struct hs_hash_entry *entry;
	hs_json_begin_object(json, NULL);
	for (size_t at = 0; (entry = hs_hash_map_next(&table->label_by_row, &at));) {
		hs_auto_free char *row = hs_format("%" PRIu64, entry->key);
		hs_json_string(json, row, (const char *)(uintptr_t)entry->value);
	}
	hs_json_end_object(json);
}

void hs_site_table_free(struct hs_site_table *table)
{
	hs_stack_table_free(&table->stacks);
	hs_pair_table_free(&table->rows);
	hs_pair_table_free(&table->stack_rows);
	hs_hash_map_free(&table->label_by_row);
	hs_vector_free(&table->by_stack);
}

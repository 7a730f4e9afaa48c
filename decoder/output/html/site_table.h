/* decoder/output/html/site_table.h: a trace's sites and slices, reduced to fit a page. */
#pragma once

#include "decoder/output/html/stack_table.h"
#include "decoder/query/overview.h"

/* Set `stacks`, and leave the rest zero. */
struct hs_site_table {
	struct hs_stack_table stacks;

	struct hs_pair_table sites;        /* (node, whether it is suppressed). */
	HS_VECTOR(uint32_t) site_by_stack; /* Plus one. */
	size_t stack_count;
	size_t folded_stack_count;
};

/*
 * Gives each stack that has a cell its site. Those that matter least by every metric are folded,
 * so that no more than `most_stacks` remain whole. 0 folds none.
 */
void hs_site_table_fill(struct hs_site_table *table, const struct hs_slices *slices,
                        size_t most_stacks);

/* The node of any stack of the trace, folded if its site is. */
uint32_t hs_site_table_node(struct hs_site_table *table, uint32_t stack);

/* One object, with the sites, the slices and their cells. */
void hs_site_table_write(struct hs_json *json, const struct hs_site_table *table,
                         const struct hs_slices *slices);

void hs_site_table_free(struct hs_site_table *table);

#define hs_auto_site_table __attribute__((cleanup(hs_site_table_free)))

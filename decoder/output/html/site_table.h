/* decoder/output/html/site_table.h: a trace's sites and slices, reduced to fit a page. */
#pragma once

#include "decoder/output/html/stack_table.h"
#include "decoder/query/overview.h"

/* A stack as the page has it, with the rows that the commands would put it in. */
struct hs_page_site {
	uint32_t node;
	uint32_t rows[3]; /* By enum hs_grouping. */
	uint32_t part;
	bool is_suppressed;
};

typedef HS_VECTOR(struct hs_page_site) hs_page_sites;

/* Set `stacks`, and leave the rest zero. */
struct hs_site_table {
	struct hs_stack_table stacks;
	struct hs_pair_table rows;               /* (grouping, key) */
	struct hs_pair_table stack_rows;         /* Apart, so that their numbers rise by one. */
	struct hs_hash_map label_by_row;         /* Of the runtime's rows. */
	HS_VECTOR(struct hs_page_site) by_stack; /* Node 0 if it has no cell. */
	size_t stack_count;
	size_t folded_stack_count;
};

/*
 * Gives each stack that has a cell its node. Those that matter least by every metric are folded,
 * so that no more than `most_stacks` remain whole. 0 folds none.
 */
void hs_site_table_fill(struct hs_site_table *table, const struct hs_slices *slices,
                        size_t most_stacks);

/* The node of any stack of the trace, folded if its site is. */
uint32_t hs_site_table_node(struct hs_site_table *table, uint32_t stack);

/* `keys` are those of its line's row and its function's, by enum hs_grouping. */
struct hs_page_site hs_site_table_site(struct hs_site_table *table, uint32_t stack, bool is_folded,
                                       const uint64_t keys[3]);

/* The columns that sites have wherever they come. */
void hs_page_write_sites(struct hs_json *json, const hs_page_sites *sites);

/* One object, with the sites, the slices and their cells. */
void hs_site_table_write(struct hs_json *json, const struct hs_site_table *table,
                         const struct hs_slices *slices);
/* One object: what the rows of the runtime are called. */
void hs_site_table_write_labels(struct hs_json *json, const struct hs_site_table *table);

void hs_site_table_free(struct hs_site_table *table);

#define hs_auto_site_table __attribute__((cleanup(hs_site_table_free)))

/*
 * decoder/output/html/stack_table.h: the stacks that a page shows, trimmed as they are in text.
 *
 * They are copied into a store of their own, where a node is a stack and a frame is a location.
 */
#pragma once

#include "decoder/output/json/json.h"
#include "decoder/stacks/copy.h"
#include "decoder/stacks/group.h"

struct hs_stack_table {
	struct hs_stack_copier copier;
	struct hs_stack_style style;
};

struct hs_stack_table hs_stack_table_new(const struct hs_stack_style *style);

/* The node of the stack's allocating frame. It is never 0. */
uint32_t hs_stack_table_add(struct hs_stack_table *table, uint32_t stack);
/* The same, but only the allocating frame is kept, below one that says so. */
uint32_t hs_stack_table_add_folded(struct hs_stack_table *table, uint32_t stack);

/* The members of a row of stacks: its "name" and "place", and the "stacks" that add most. */
void hs_stack_table_write_row(struct hs_json *json, struct hs_stack_table *table,
                              const hs_shares *shares);

void hs_stack_table_write(struct hs_json *json, const struct hs_stack_table *table);
void hs_stack_table_free(struct hs_stack_table *table);

/*
 * decoder/output/html/stack_table.h: the stacks that a page shows, as one tree of named frames.
 *
 * Everything is kept by its text, so the stacks of several traces share their nodes. Wrappers and
 * the frames that only lead to main() or to a thread's function are left out.
 */
#pragma once

#include "decoder/output/json.h"
#include "decoder/output/stack_text.h"

/* All zeroes is an empty table. */
struct hs_stack_table {
	struct hs_string_pool pool;
	struct hs_pair_table strings;   /* (0, a pointer into the pool). */
	struct hs_pair_table functions; /* (name, its file's or module's last part). */
	struct hs_pair_table symbols;   /* (full name, file and module), with a function. */
	struct hs_pair_table frames;    /* (symbol, line or offset and flags). */
	struct hs_pair_table nodes;     /* (parent, frame). Their numbers count from 1. */
};

/* One trace's way into a table. Set the first two members, and leave the rest zero. */
struct hs_stack_source {
	struct hs_stack_table *table;
	const struct hs_stack_style *style;

	HS_VECTOR(uint32_t) node_by_stack; /* Plus one. */
};

/* The node of the stack's allocating frame. It is never 0. */
uint32_t hs_stack_table_add(struct hs_stack_source *source, uint32_t stack);

/* The same for frames that are in no trace, innermost first. */
uint32_t hs_stack_table_add_frames(struct hs_stack_source *source, const struct hs_frame *frames,
                                   size_t count);

/* The same for a stack of which only the allocating frame is kept, below one that says so. */
uint32_t hs_stack_table_add_folded(struct hs_stack_source *source, const struct hs_frame *frame);

void hs_stack_table_write(struct hs_json *json, const char *key,
                          const struct hs_stack_table *table);

void hs_stack_source_free(struct hs_stack_source *source);
void hs_stack_table_free(struct hs_stack_table *table);

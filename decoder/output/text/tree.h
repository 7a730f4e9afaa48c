/*
 * decoder/output/text/tree.h: the rows of a call tree, figures on the left and frames on the right.
 */
#pragma once

#include "decoder/output/text/stack.h"

struct hs_tree_text {
	const struct hs_printer *out;
	const struct hs_stack_style *style;
	struct hs_call_tree *tree;
	uint64_t whole; /* What the shares are of. */
	bool sampled;
	bool omits_blocks;
	size_t indent; /* If not 0, rows begin there, and have only their share for figures. */

	/* Which parts of a branch are shown. */
	enum hs_split split;
	bool is_brief; /* Only the few greatest, but always one. */
	uint64_t least_value;

	/* For each fork on the way to the present row: do more rows hang from it? Starts empty. */
	HS_VECTOR(bool) forks;
};

void hs_tree_print_column_names(const struct hs_tree_text *text, const char *frames_name);

/* Starts a row with the figures, and returns the columns used. */
size_t hs_tree_print_figures(const struct hs_tree_text *text, const struct hs_figures *figures,
                             enum hs_style style);

/* The rows of `parts`, and of up to `depth` - 1 frames beyond. Frees the list. */
void hs_tree_print_parts(struct hs_tree_text *text, hs_branch_list parts, size_t depth);

/* The row of --source for a branch that has just been printed, if it gets one. */
void hs_tree_print_source(const struct hs_tree_text *text, const struct hs_branch *branch);

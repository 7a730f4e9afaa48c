/*
 * decoder/profile/call_tree.h: sites merged by the frames that they share.
 *
 * The tree is never built. A branch is split when someone wants to look inside it, so from the
 * bottom up only the frames next to those that are shown get resolved.
 */
#pragma once

#include "decoder/profile/sites.h"

enum hs_tree_direction {
	HS_TREE_BOTTOM_UP, /* From the allocating functions to their callers. */
	HS_TREE_TOP_DOWN,
};

/* Set the first five members, and leave the rest zero. */
struct hs_call_tree {
	struct hs_stacks *stacks;
	enum hs_tree_direction direction;
	enum hs_metric metric; /* Orders the branches. Sites that have none of it are left out. */
	bool full_names;       /* Otherwise functions with one short name in one file are one. */
	bool keeps_all; /* Every frame but the wrappers is a branch, and no two calls are merged. */

	struct hs_tree_path *paths;
	size_t path_count;
};

enum hs_branch_kind {
	HS_BRANCH_FRAME,
	HS_BRANCH_END, /* The stacks that have no more frames worth showing. */
	HS_BRANCH_CUT, /* Those that were cut here. The frame is hs_stack_end_label(). */
};

struct hs_branch {
	enum hs_branch_kind kind;
	struct hs_frame frame; /* Without a line if its stacks pass through several. */
	struct hs_figures figures;
	uint32_t heaviest_stack;
	bool is_line_of_parent; /* The parent is a preview, and this is one of its lines. */
	/*
	 * Recursion is folded: a function that is on the way to this branch already is skipped.
	 * These count the frames skipped just before this one, which differ between stacks.
	 */
	uint32_t least_folded;
	uint32_t most_folded;

	const struct hs_branch *parent; /* Must stay where it is while this one is in use. */
	struct hs_tree_path *paths;
	size_t path_count;
};

typedef HS_VECTOR(struct hs_branch) hs_branch_list;

/* The branch of all the sites, which has no frame. The sites must outlive the tree. */
struct hs_branch hs_call_tree_root(struct hs_call_tree *tree, const struct hs_site *sites,
                                   size_t count);
void hs_call_tree_free(struct hs_call_tree *tree);

/* May it be split? Seen from the top, a cut is where a stack begins. */
static inline bool hs_branch_goes_on(const struct hs_call_tree *tree,
                                     const struct hs_branch *branch)
{
	return branch->kind == HS_BRANCH_FRAME ||
	       (tree->direction == HS_TREE_TOP_DOWN && branch->kind != HS_BRANCH_END);
}

enum hs_split {
	HS_SPLIT_BY_LINE,
	HS_SPLIT_BY_FUNCTION,
	/* By function, but each part can then be split again at the same frame, by line. */
	HS_SPLIT_PREVIEW,
};

/*
 * The parts by their next frame, greatest first. Once for each branch. The caller frees the list.
 */
hs_branch_list hs_branch_split(struct hs_call_tree *tree, const struct hs_branch *branch,
                               enum hs_split split);

/* decoder/profile/process_tree.h: which trace came from which by fork or exec. */
#pragma once

#include "decoder/base/vector.h"
#include "decoder/profile/figures.h"
#include "decoder/trace/ending.h"

/* What is kept of a trace once it is closed. The strings belong to the tree. */
struct hs_process_summary {
	char *path;
	char *command;
	char *remark; /* An unusual ending, and the kinds of its caveats; or NULL. */
	struct hs_figures figures;
	struct hs_process_record record; /* Without its texts. */

	/* Set by hs_process_tree_arrange(). */
	size_t depth;
	bool is_exec; /* It replaced its parent in the tree, whose pid it has. */
};

/* All zeroes is empty. */
typedef HS_VECTOR(struct hs_process_summary) hs_process_tree;

/* Puts each trace after its parent, and of siblings first that with the highest peak under it. */
void hs_process_tree_arrange(hs_process_tree *tree);
void hs_process_tree_free(hs_process_tree *tree);

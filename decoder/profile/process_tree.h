/* decoder/profile/process_tree.h: which process of a run came from which, by fork or exec. */
#pragma once

#include "decoder/profile/sites.h"

#define HS_NO_PARENT UINT32_MAX

enum hs_descent {
	HS_DESCENT_STARTED, /* By a parent that made no trace in between, or by none. */
	HS_DESCENT_FORK,
	HS_DESCENT_EXEC, /* It replaced its parent in the tree, whose pid it has. */
};

struct hs_process_node {
	uint32_t parent;
	enum hs_descent descent;
	uint32_t row;
	struct hs_figures figures; /* Of its own blocks, at the peak of the whole. */
};

/* The processes that run one program, and were started in the same way. */
struct hs_process_row {
	const struct hs_member *heaviest;
	enum hs_descent descent;
	size_t count;
	size_t depth;
	bool has_one_command;
	const struct hs_member *unusual; /* One that did not end well, or NULL. */
	size_t unusual_count;
	struct hs_figures figures;
	uint64_t own_peak_bytes; /* These two are of the one that has most. */
	uint64_t peak_rss_bytes;
};

struct hs_process_tree {
	HS_VECTOR(struct hs_process_node) nodes; /* By member. */
	/* Each after its parent, and of siblings first the one with the most under it. */
	HS_VECTOR(struct hs_process_row) rows;
};

/* `processes` are finished sites of kind HS_SITES_PROCESSES. */
struct hs_process_tree hs_process_tree_of(const hs_members *members,
                                          const struct hs_sites *processes, enum hs_metric metric);
void hs_process_tree_free(struct hs_process_tree *tree);

#define hs_auto_process_tree __attribute__((cleanup(hs_process_tree_free)))

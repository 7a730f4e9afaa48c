#include "decoder/profile/process_tree.h"

#include "decoder/base/hash_map.h"

#define NONE SIZE_MAX

struct node {
	size_t parent;
	size_t first_child;
	size_t next_sibling;
	uint64_t highest_peak; /* Of it and all under it. */
};

static int compare_starts(const void *left, const void *right)
{
	const struct hs_process_summary *a = left;
	const struct hs_process_summary *b = right;
	int order = hs_compare_u64(a->record.start_unix_ns, b->record.start_unix_ns);
	return order ? order : strcmp(a->path, b->path);
}

static size_t find(const struct hs_hash_map *map, uint64_t key)
{
	const uint64_t *index = hs_hash_map_find(map, key);
	return index ? *index : NONE;
}

/* A parent always started earlier, so no trace can make a cycle. */
static void find_parents(hs_process_tree *tree, struct node *nodes)
{
	struct hs_hash_map by_trace_id = { 0 };
	struct hs_hash_map latest_by_pid = { 0 };

	for (size_t i = 0; i < tree->count; i++) {
		const struct hs_process_record *record = &tree->items[i].record;
		uint64_t run = hs_mix(record->run_id);
		size_t same_pid = find(&latest_by_pid, run + record->pid);
		size_t parent = record->origin == HS_ORIGIN_FORK
		                        ? find(&by_trace_id, record->parent_trace_id)
		                        : NONE;

		tree->items[i].is_exec =
			record->origin == HS_ORIGIN_EXEC && same_pid != NONE &&
			tree->items[same_pid].record.start_ticks == record->start_ticks;
		if (tree->items[i].is_exec)
			parent = same_pid;
		else if (parent == NONE)
			parent = find(&latest_by_pid, run + record->ppid);
		nodes[i] = (struct node){ parent, NONE, NONE, tree->items[i].figures.peak_bytes };

		*hs_hash_map_put(&by_trace_id, record->trace_id, NULL) = i;
		*hs_hash_map_put(&latest_by_pid, run + record->pid, NULL) = i;
	}
	hs_hash_map_free(&by_trace_id);
	hs_hash_map_free(&latest_by_pid);
}

static int compare_lightest_first(const void *left, const void *right, void *context)
{
	const struct node *nodes = context;
	size_t a = *(const size_t *)left;
	size_t b = *(const size_t *)right;
	int order = hs_compare_u64(nodes[a].highest_peak, nodes[b].highest_peak);
	return order ? order : hs_compare_u64(b, a);
}

/* Returns the first root. */
static size_t link_children(struct node *nodes, size_t count)
{
	hs_auto_free size_t *order = hs_alloc(count, sizeof(*order));
	for (size_t i = count; i-- > 0;) {
		order[i] = i;
		if (nodes[i].parent != NONE) {
			uint64_t *highest = &nodes[nodes[i].parent].highest_peak;
			*highest = HS_MAX(*highest, nodes[i].highest_peak);
		}
	}
	qsort_r(order, count, sizeof(*order), compare_lightest_first, nodes);

	size_t first_root = NONE;
	for (size_t i = 0; i < count; i++) {
		struct node *node = &nodes[order[i]];
		size_t *first =
			node->parent == NONE ? &first_root : &nodes[node->parent].first_child;
		node->next_sibling = *first;
		*first = order[i];
	}
	return first_root;
}

void hs_process_tree_arrange(hs_process_tree *tree)
{
	hs_auto_free struct node *nodes = hs_alloc(tree->count, sizeof(*nodes));
	hs_vector_sort(tree, compare_starts);
	find_parents(tree, nodes);

	hs_process_tree arranged = { 0 };
	for (size_t i = link_children(nodes, tree->count); i != NONE;) {
		size_t parent = nodes[i].parent;
		tree->items[i].depth = parent == NONE ? 0 : tree->items[parent].depth + 1;
		hs_vector_push(&arranged, tree->items[i]);

		if (nodes[i].first_child != NONE) {
			i = nodes[i].first_child;
			continue;
		}
		while (nodes[i].next_sibling == NONE && nodes[i].parent != NONE)
			i = nodes[i].parent;
		i = nodes[i].next_sibling;
	}
	hs_vector_free(tree);
	*tree = arranged;
}

void hs_process_tree_free(hs_process_tree *tree)
{
	hs_vector_for_each(process, tree) {
		free(process->path);
		free(process->command);
		free(process->remark);
	}
	hs_vector_free(tree);
}

#include "decoder/profile/process_tree.h"

#define NONE HS_NO_PARENT

struct link {
	uint32_t parent;
	uint32_t first_child;
	uint32_t next_sibling;
	uint32_t place;
	uint64_t most; /* Of it and all under it. */
};

typedef HS_VECTOR(struct link) link_list;

static uint32_t find(const struct hs_hash_map *map, uint64_t key)
{
	const uint64_t *index = hs_hash_map_find(map, key);
	return index ? (uint32_t)*index : NONE;
}

/* The members are in the order of their starts, so no trace can make a cycle. */
static void find_parents(struct hs_process_tree *tree, const hs_members *members)
{
	struct hs_hash_map by_trace_id = { 0 }, latest_by_pid = { 0 };
	for (size_t i = 0; i < members->count; i++) {
		const struct hs_process_record *record = &members->items[i]->record;
		const uint64_t run = hs_mix(record->run_id);
		const uint32_t same_pid = find(&latest_by_pid, run + record->pid);
		struct hs_process_node node = { .parent = NONE };
		if (record->origin == HS_ORIGIN_FORK)
			node = (struct hs_process_node){ find(&by_trace_id,
				                              record->parent_trace_id),
				                         .descent = HS_DESCENT_FORK };
		else if (same_pid != NONE &&
		         members->items[same_pid]->record.start_ticks == record->start_ticks)
			node = (struct hs_process_node){ same_pid, .descent = HS_DESCENT_EXEC };
		if (node.parent == NONE)
			node.parent = find(&latest_by_pid, run + record->ppid);
		hs_vector_push(&tree->nodes, node);
		*hs_hash_map_put(&by_trace_id, record->trace_id, NULL) = i;
		*hs_hash_map_put(&latest_by_pid, run + record->pid, NULL) = i;
	}
	hs_hash_map_free(&by_trace_id);
	hs_hash_map_free(&latest_by_pid);
}

static bool is_same_text(struct hs_text a, struct hs_text b)
{
	return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static void add_to_row(struct hs_process_row *row, const struct hs_member *member,
                       const struct hs_process_node *node)
{
	if (!row->count++)
		*row = (struct hs_process_row){ member, node->descent, 1, .has_one_command = true };
	row->has_one_command &=
		is_same_text(member->record.arguments, row->heaviest->record.arguments);
	if (member->totals.heap.peak_bytes > row->own_peak_bytes)
		row->heaviest = member;
	if (member->has_ended &&
	    (!hs_ending_is_complete(&member->ending) || member->ending.record.code)) {
		row->unusual = row->unusual ? row->unusual : member;
		row->unusual_count++;
	}
	hs_figures_add(&row->figures, &node->figures);
	row->own_peak_bytes = HS_MAX(row->own_peak_bytes, member->totals.heap.peak_bytes);
	row->peak_rss_bytes = HS_MAX(row->peak_rss_bytes, member->totals.peak_rss_bytes);
}

/* The forks of a fork share its row, so that a chain of them is one. */
static link_list fold(struct hs_process_tree *tree, const hs_members *members)
{
	link_list links = { 0 };
	struct hs_pair_table keys = { 0 };
	for (size_t i = 0; i < members->count; i++) {
		struct hs_process_node *node = &tree->nodes.items[i];
		const struct hs_process_node *parent =
			node->parent == NONE ? NULL : &tree->nodes.items[node->parent];
		const struct hs_text program = members->items[i]->record.executable;
		const uint32_t above = parent ? parent->row : NONE;
		node->row = parent && parent->descent == HS_DESCENT_FORK &&
		                            node->descent == HS_DESCENT_FORK
		                    ? above
		                    : hs_pair_table_id(&keys, above,
		                                       hs_hash_bytes(program.bytes, program.size) +
		                                               node->descent);
		if (node->row == links.count)
			hs_vector_push(&links, { above, NONE, NONE, 0, 0 });
		add_to_row(hs_vector_at_grown(&tree->rows, node->row), members->items[i], node);
	}
	hs_pair_table_free(&keys);
	return links;
}

static int compare_lightest_first(const void *left, const void *right, void *context)
{
	const struct link *links = context;
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = hs_compare_u64(links[a].most, links[b].most);
	return order ? order : hs_compare_u64(b, a);
}

/* Returns the first root. */
static uint32_t link_children(link_list *list)
{
	struct link *links = list->items;
	hs_auto_free uint32_t *order = hs_alloc(list->count, sizeof(*order));
	for (size_t i = list->count; i-- > 0;) {
		order[i] = (uint32_t)i;
		if (links[i].parent != NONE)
			links[links[i].parent].most =
				HS_MAX(links[links[i].parent].most, links[i].most);
	}
	qsort_r(order, list->count, sizeof(*order), compare_lightest_first, links);

	uint32_t first_root = NONE;
	for (size_t i = 0; i < list->count; i++) {
		struct link *link = &links[order[i]];
		uint32_t *first =
			link->parent == NONE ? &first_root : &links[link->parent].first_child;
		link->next_sibling = *first;
		*first = order[i];
	}
	return first_root;
}

static void arrange(struct hs_process_tree *tree, link_list *list)
{
	struct link *links = list->items;
	__typeof__(tree->rows) arranged = { 0 };
	for (uint32_t i = link_children(list); i != NONE;) {
		const uint32_t parent = links[i].parent;
		tree->rows.items[i].depth = parent == NONE ? 0 : tree->rows.items[parent].depth + 1;
		links[i].place = (uint32_t)arranged.count;
		hs_vector_push(&arranged, tree->rows.items[i]);
		if (links[i].first_child != NONE) {
			i = links[i].first_child;
			continue;
		}
		while (links[i].next_sibling == NONE && links[i].parent != NONE)
			i = links[i].parent;
		i = links[i].next_sibling;
	}
	hs_vector_for_each(node, &tree->nodes)
		node->row = links[node->row].place;
	hs_vector_free(&tree->rows);
	tree->rows = arranged;
}

struct hs_process_tree hs_process_tree_of(const hs_members *members,
                                          const struct hs_sites *processes, enum hs_metric metric)
{
	struct hs_process_tree tree = { 0 };
	if (!members->count)
		return tree;
	find_parents(&tree, members);
	hs_vector_for_each(site, &processes->list)
		tree.nodes.items[site->stack].figures = site->figures;

	link_list links = fold(&tree, members);
	for (size_t i = 0; i < links.count; i++) {
		const struct hs_process_row *row = &tree.rows.items[i];
		links.items[i].most = metric == HS_METRIC_RSS ? row->peak_rss_bytes
		                      : metric == HS_METRIC_PEAK || metric >= HS_HEAP_METRICS
		                              ? HS_MAX(row->figures.peak_bytes, row->own_peak_bytes)
		                              : hs_figures_value(&row->figures, metric);
	}
	arrange(&tree, &links);
	hs_vector_free(&links);
	return tree;
}

void hs_process_tree_free(struct hs_process_tree *tree)
{
	hs_vector_free(&tree->nodes);
	hs_vector_free(&tree->rows);
}

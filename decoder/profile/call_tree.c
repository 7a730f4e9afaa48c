#include "decoder/profile/call_tree.h"
#include "decoder/stacks/group.h"

/* One site's way through the tree. */
struct hs_tree_path {
	const struct hs_site *site;
	struct hs_frame_cursor next;               /* Bottom-up. */
	HS_VECTOR(struct hs_frame_cursor) pending; /* Top-down: the next one is last. */

	/* The latest step. */
	enum hs_branch_kind kind;
	struct hs_frame_cursor taken;
	uint32_t key; /* Equal for the paths of one branch. */
	uint32_t line;
	uint32_t folded;
	bool repeats_step;
};

static enum hs_branch_kind kind_at(struct hs_frame_cursor cursor)
{
	if (!hs_stack_is_root(cursor.stack))
		return HS_BRANCH_FRAME;
	return cursor.stack == HS_STACK_WHOLE ? HS_BRANCH_END : HS_BRANCH_CUT;
}

/* Of the path's latest step. */
static struct hs_frame frame_of(const struct hs_call_tree *tree, const struct hs_tree_path *path)
{
	if (path->kind == HS_BRANCH_FRAME)
		return hs_frame_at(tree->stacks, path->taken);
	return (struct hs_frame){ .function = path->kind == HS_BRANCH_CUT
		                                      ? hs_stack_end_label(path->taken.stack)
		                                      : NULL };
}

static enum hs_branch_kind step_outwards(const struct hs_call_tree *tree, struct hs_tree_path *path)
{
	path->taken = path->next;
	if (tree->keeps_all)
		hs_frame_next(tree->stacks, &path->next, &(struct hs_frame){ 0 });
	else
		hs_frame_next_shown(tree->stacks, &path->next, &path->taken);
	return kind_at(path->taken);
}

static enum hs_branch_kind step(const struct hs_call_tree *tree, struct hs_tree_path *path)
{
	if (tree->direction == HS_TREE_BOTTOM_UP)
		return step_outwards(tree, path);
	if (!path->pending.count)
		return HS_BRANCH_END;

	/* A stack that was cut starts with the cut, so that it is not taken for a whole one. */
	path->taken = path->pending.items[--path->pending.count];
	return kind_at(path->taken);
}

static struct hs_tree_path path_of(const struct hs_call_tree *tree, const struct hs_site *site)
{
	struct hs_tree_path path = { .site = site,
		                     .next = hs_frames_of(tree->stacks, site->stack) };

	for (enum hs_branch_kind kind = HS_BRANCH_FRAME;
	     tree->direction == HS_TREE_TOP_DOWN && kind == HS_BRANCH_FRAME;) {
		kind = step_outwards(tree, &path);
		if (kind != HS_BRANCH_END)
			hs_vector_push(&path.pending, path.taken);
	}
	return path;
}

struct hs_branch hs_call_tree_root(struct hs_call_tree *tree, const struct hs_site *sites,
                                   size_t count)
{
	struct hs_branch root = { .kind = HS_BRANCH_END };

	tree->paths = hs_alloc(count, sizeof(*tree->paths));
	for (size_t i = 0; i < count; i++) {
		const struct hs_figures *figures = &sites[i].figures;
		if (hs_figures_have(figures, tree->metric)) {
			tree->paths[tree->path_count++] = path_of(tree, &sites[i]);
			hs_figures_add(&root.figures, figures);
		}
	}
	root.paths = tree->paths;
	root.path_count = tree->path_count;
	return root;
}

void hs_call_tree_free(struct hs_call_tree *tree)
{
	for (size_t i = 0; i < tree->path_count; i++)
		hs_vector_free(&tree->paths[i].pending);
	free(tree->paths);
	tree->paths = NULL;
	tree->path_count = 0;
}

/* Overloads and other instances of a template are no recursion, so this takes the full name. */
static uint64_t recursion_key(const struct hs_frame *frame)
{
	return hs_mix((uintptr_t)(frame->file ? frame->file : frame->module)) ^
	       (frame->function ? (uintptr_t)frame->function : frame->offset);
}

/* Takes a step, and says whether it led to a function that is on the way already. */
static bool steps_into_recursion(const struct hs_call_tree *tree, struct hs_tree_path *path,
                                 const struct hs_hash_map *functions_on_way)
{
	path->kind = step(tree, path);
	if (path->kind != HS_BRANCH_FRAME || tree->keeps_all)
		return false;
	const struct hs_frame frame = frame_of(tree, path);
	return hs_hash_map_find(functions_on_way, recursion_key(&frame)) != NULL;
}

static void advance(const struct hs_call_tree *tree, struct hs_tree_path *path,
                    const struct hs_hash_map *functions_on_way)
{
	path->folded = 0;
	if (!steps_into_recursion(tree, path, functions_on_way))
		return;

	/* A single frame takes no more room than the remark that it was folded. */
	const struct hs_tree_path at_first = *path;
	for (path->folded = 1; steps_into_recursion(tree, path, functions_on_way);)
		path->folded++;
	if (path->folded == 1)
		*path = at_first;
}

/* `keys` makes them dense. */
static void set_key(const struct hs_call_tree *tree, struct hs_tree_path *path, enum hs_split split,
                    struct hs_pair_table *keys)
{
	const struct hs_frame frame = frame_of(tree, path);
	path->line = frame.line;
	path->key = hs_pair_table_id(keys, path->kind,
	                             tree->keeps_all && path->kind == HS_BRANCH_FRAME
	                                     ? hs_frame_id(tree->stacks, path->taken)
	                                     : hs_frame_key(tree->stacks, &frame,
	                                                    split == HS_SPLIT_BY_LINE,
	                                                    tree->full_names));
}

/* A counting sort, which keeps each branch's paths in the order of their stacks in memory. */
static void sort_by_key(struct hs_tree_path *paths, size_t count, size_t key_count)
{
	hs_auto_free size_t *starts = hs_alloc(key_count + 1, sizeof(*starts));
	for (size_t i = 0; i < count; i++)
		starts[paths[i].key + 1]++;
	for (size_t key = 1; key < key_count; key++)
		starts[key] += starts[key - 1];

	hs_auto_free struct hs_tree_path *unsorted = hs_resize(NULL, count, sizeof(*paths));
	memcpy(unsorted, paths, count * sizeof(*paths));
	for (size_t i = 0; i < count; i++)
		paths[starts[unsorted[i].key]++] = unsorted[i];
}

static int compare_branches(const void *left, const void *right, void *metric)
{
	const struct hs_branch *a = left, *b = right;
	int order = hs_figures_compare(&a->figures, &b->figures, *(enum hs_metric *)metric);
	/* By name, so that a saved report shows the same of equal branches as its trace does. */
	if (!order && a->frame.function && b->frame.function)
		order = strcmp(a->frame.function, b->frame.function);
	order = order ? order : hs_compare_u64(a->frame.line, b->frame.line);
	order = order ? order : hs_compare_u64(a->kind, b->kind);
	return order ? order : hs_compare_u64(a->heaviest_stack, b->heaviest_stack);
}

/* The branch of the first paths, as many as have the same key. */
static struct hs_branch gather(const struct hs_call_tree *tree, struct hs_tree_path *paths,
                               size_t count)
{
	struct hs_branch branch = { .kind = paths->kind,
		                    .least_folded = UINT32_MAX,
		                    .paths = paths };
	const struct hs_tree_path *heaviest = paths;

	for (const struct hs_tree_path *path = paths;
	     path < paths + count && path->key == paths->key; path++) {
		branch.path_count++;
		hs_figures_add(&branch.figures, &path->site->figures);
		branch.least_folded = HS_MIN(branch.least_folded, path->folded);
		branch.most_folded = HS_MAX(branch.most_folded, path->folded);
		if (hs_site_compare(path->site, heaviest->site, tree->metric) < 0)
			heaviest = path;
	}
	branch.heaviest_stack = heaviest->site->stack;
	branch.frame = frame_of(tree, heaviest);
	for (size_t i = 0; i < branch.path_count && branch.frame.line && !tree->keeps_all; i++) {
		if (paths[i].line != branch.frame.line)
			branch.frame.line = 0;
	}
	return branch;
}

hs_branch_list hs_branch_split(struct hs_call_tree *tree, const struct hs_branch *branch,
                               enum hs_split split)
{
	hs_branch_list parts = { 0 };
	bool was_previewed = branch->path_count && branch->paths->repeats_step;
	struct hs_hash_map functions_on_way = { 0 };
	for (const struct hs_branch *way = branch; way && !tree->keeps_all; way = way->parent) {
		if (way->kind == HS_BRANCH_FRAME)
			hs_hash_map_put(&functions_on_way, recursion_key(&way->frame), NULL);
	}

	struct hs_pair_table keys = { 0 };
	for (size_t i = 0; i < branch->path_count; i++) {
		struct hs_tree_path *path = &branch->paths[i];
		if (!path->repeats_step)
			advance(tree, path, &functions_on_way);
		path->repeats_step = split == HS_SPLIT_PREVIEW;
		set_key(tree, path, split, &keys);
	}
	hs_hash_map_free(&functions_on_way);
	sort_by_key(branch->paths, branch->path_count, keys.pairs.count);
	hs_pair_table_free(&keys);

	for (size_t done = 0; done < branch->path_count;) {
		struct hs_branch part =
			gather(tree, branch->paths + done, branch->path_count - done);
		part.parent = branch;
		part.is_line_of_parent = was_previewed;
		done += part.path_count;
		hs_vector_push(&parts, part);
	}
	if (parts.count)
		qsort_r(parts.items, parts.count, sizeof(*parts.items), compare_branches,
		        &tree->metric);
	return parts;
}

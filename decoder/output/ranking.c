#include "decoder/output/ranking.h"

#include "decoder/analysis/runtime.h"
#include "decoder/output/tree_text.h"

enum {
	DEFAULT_DEPTH = 5,
	RUNTIME_DEPTH = 1,
};

/* The program's sites, or those of one purpose of the runtime's. */
struct group {
	const char *label; /* NULL for the program's. */
	hs_site_list sites;
	struct hs_call_tree tree;
};

typedef HS_VECTOR(struct group) group_list;

struct entry {
	struct group *group;
	struct hs_branch branch;
};

typedef HS_VECTOR(struct entry) entry_list;

static struct hs_call_tree tree_for(const struct hs_ranking *ranking,
                                    enum hs_tree_direction direction)
{
	return (struct hs_call_tree){ ranking->style->names, direction, ranking->metric,
		                      .full_names = ranking->style->full_names };
}

static struct hs_tree_text text_for(const struct hs_printer *out, const struct hs_ranking *ranking)
{
	struct hs_tree_text text = {
		.out = out,
		.style = ranking->style,
		.sampled = ranking->is_sampled,
		.omits_blocks = ranking->omits_blocks,
	};
	hs_vector_for_each(site, ranking->sites)
		text.whole += hs_figures_value(&site->figures, ranking->metric);
	return text;
}

static struct group *group_of(group_list *groups, const char *label)
{
	hs_vector_for_each(group, groups) {
		if (group->label == label)
			return group;
	}
	hs_vector_push(groups, { .label = label });
	return &groups->items[groups->count - 1];
}

static group_list make_groups(const struct hs_ranking *ranking)
{
	struct hs_names *names = ranking->style->names;
	group_list groups = { 0 };

	hs_vector_for_each(site, ranking->sites) {
		if (!hs_figures_have(&site->figures, ranking->metric))
			continue;
		struct hs_site member = *site;
		const char *label = hs_runtime_label(names, site->stack);
		if (label)
			member.stack = hs_runtime_caller(names->replay, site->stack);
		struct group *group = group_of(&groups, label);
		hs_vector_push(&group->sites, member);
	}
	return groups;
}

static int compare_entries(const void *left, const void *right, void *metric)
{
	return hs_branch_compare(&((const struct entry *)left)->branch,
	                         &((const struct entry *)right)->branch, *(enum hs_metric *)metric);
}

static entry_list make_entries(const struct hs_ranking *ranking, group_list *groups)
{
	entry_list entries = { 0 };

	hs_vector_for_each(group, groups) {
		group->tree = tree_for(ranking, HS_TREE_BOTTOM_UP);
		const struct hs_branch root =
			hs_call_tree_root(&group->tree, group->sites.items, group->sites.count);
		if (group->label) {
			hs_vector_push(&entries, { group, root });
			continue;
		}
		hs_branch_list functions = hs_branch_split(&group->tree, &root, HS_SPLIT_PREVIEW);
		hs_vector_for_each(function, &functions) {
			function->parent = NULL;
			hs_vector_push(&entries, { group, *function });
		}
		hs_vector_free(&functions);
	}

	enum hs_metric metric = ranking->metric;
	if (entries.count)
		qsort_r(entries.items, entries.count, sizeof(*entries.items), compare_entries,
		        &metric);
	return entries;
}

static void print_runtime_entry(struct hs_tree_text *text, const struct entry *entry, size_t used)
{
	hs_auto_free char *title = hs_format("[runtime] %s", entry->group->label);
	hs_print_fitted(text->out, HS_STYLE_PLAIN, title, hs_printer_room(text->out, used));
	hs_print(text->out, "\n");
	hs_tree_print_parts(text, hs_branch_split(text->tree, &entry->branch, text->split),
	                    text->style->depth ? text->style->depth : RUNTIME_DEPTH);
}

static void print_function_entry(struct hs_tree_text *text, const struct hs_branch *function,
                                 size_t used)
{
	size_t depth = text->style->depth ? text->style->depth : DEFAULT_DEPTH;
	hs_branch_list lines = hs_branch_split(text->tree, function, HS_SPLIT_BY_LINE);

	used = hs_print_branch(text->out, text->style, function, HS_STYLE_NAME, used);
	if (lines.count == 1)
		hs_print_skipped(text->out, text->style, function->heaviest_stack, used);
	hs_print(text->out, "\n");

	if (lines.count > 1) {
		hs_tree_print_parts(text, lines, depth);
		return;
	}
	hs_tree_print_source(text, function);
	if (function->kind == HS_BRANCH_FRAME && depth > 1)
		hs_tree_print_parts(text, hs_branch_split(text->tree, lines.items, text->split),
		                    depth - 1);
	hs_vector_free(&lines);
}

static void print_entry(struct hs_tree_text *text, const struct entry *entry)
{
	text->tree = &entry->group->tree;
	uint64_t value = hs_figures_value(&entry->branch.figures, text->tree->metric);
	text->least_value = HS_MAX(value / 5, text->whole / 50);

	size_t used = hs_tree_print_figures(text, &entry->branch.figures, HS_STYLE_FIGURE);
	if (entry->group->label)
		print_runtime_entry(text, entry, used);
	else
		print_function_entry(text, &entry->branch, used);
}

static size_t count_shown(const struct hs_ranking *ranking, const entry_list *entries,
                          uint64_t whole)
{
	size_t shown = HS_MIN(entries->count, ranking->top);
	while (ranking->hides_trifles && shown > 1 &&
	       hs_figures_value(&entries->items[shown - 1].branch.figures, ranking->metric) <
	               whole / 100)
		shown--;
	return shown;
}

static void print_entries(const struct hs_printer *out, const struct hs_ranking *ranking,
                          const entry_list *entries)
{
	struct hs_tree_text text = text_for(out, ranking);
	text.tree = &entries->items->group->tree;
	text.split = HS_SPLIT_BY_LINE;
	text.is_brief = true;
	hs_tree_print_column_names(&text, "function, then its callers");

	size_t shown = count_shown(ranking, entries, text.whole);
	for (size_t i = 0; i < shown; i++)
		print_entry(&text, &entries->items[i]);

	struct hs_figures rest = { 0 };
	for (size_t i = shown; i < entries->count; i++)
		hs_figures_add(&rest, &entries->items[i].branch.figures);
	if (shown < entries->count) {
		hs_tree_print_figures(&text, &rest, HS_STYLE_PLAIN);
		hs_print(out, "in %s\n", HS_COUNTED(entries->count - shown, "more function"));
	}
	hs_vector_free(&text.forks);
}

void hs_print_ranking(const struct hs_printer *out, const struct hs_ranking *ranking)
{
	group_list groups = make_groups(ranking);
	entry_list entries = make_entries(ranking, &groups);

	if (entries.count)
		print_entries(out, ranking, &entries);
	else
		hs_print(out, "  Nothing.\n");

	hs_vector_for_each(group, &groups) {
		hs_call_tree_free(&group->tree);
		hs_vector_free(&group->sites);
	}
	hs_vector_free(&groups);
	hs_vector_free(&entries);
}

void hs_print_call_tree(const struct hs_printer *out, const struct hs_ranking *ranking,
                        enum hs_tree_direction direction, double least_share)
{
	struct hs_call_tree tree = tree_for(ranking, direction);
	const struct hs_branch root =
		hs_call_tree_root(&tree, ranking->sites->items, ranking->sites->count);

	struct hs_tree_text text = text_for(out, ranking);
	text.tree = &tree;
	text.split = HS_SPLIT_BY_FUNCTION;
	text.least_value = hs_share_of(text.whole, least_share);
	hs_tree_print_column_names(&text, direction == HS_TREE_TOP_DOWN
	                                          ? "function, then what it calls"
	                                          : "function, then its callers");
	hs_tree_print_figures(&text, &root.figures, HS_STYLE_FIGURE);
	hs_print(out, "(all)\n");
	hs_tree_print_parts(&text, hs_branch_split(&tree, &root, text.split),
	                    ranking->style->depth ? ranking->style->depth : SIZE_MAX);

	hs_vector_free(&text.forks);
	hs_call_tree_free(&tree);
}

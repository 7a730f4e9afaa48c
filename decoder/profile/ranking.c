#include "decoder/profile/ranking.h"

#include "decoder/stacks/runtime.h"

static struct hs_ranked_group *group_of(struct hs_ranking *ranking, const char *label)
{
	hs_vector_for_each(group, &ranking->groups) {
		if (group->label == label)
			return group;
	}
	hs_vector_push(&ranking->groups, { .label = label });
	return &ranking->groups.items[ranking->groups.count - 1];
}

static void add_rows(struct hs_ranking *ranking, struct hs_ranked_group *group)
{
	const struct hs_branch root =
		hs_call_tree_root(&group->tree, group->sites.items, group->sites.count);
	if (group->label) {
		hs_vector_push(&ranking->rows, { group, root });
		return;
	}
	hs_branch_list functions = hs_branch_split(&group->tree, &root, HS_SPLIT_PREVIEW);
	hs_vector_for_each(function, &functions) {
		function->parent = NULL;
		hs_vector_push(&ranking->rows, { group, *function });
	}
	hs_vector_free(&functions);
}

static int compare_rows(const void *left, const void *right)
{
	const struct hs_ranked_row *a = left, *b = right;
	return hs_branch_compare(&a->branch, &b->branch, a->group->tree.metric);
}

struct hs_ranking hs_rank(const hs_site_list *sites, const struct hs_stack_style *style,
                          enum hs_metric metric)
{
	struct hs_ranking ranking = { 0 };
	hs_vector_for_each(site, sites) {
		if (!hs_figures_have(&site->figures, metric))
			continue;
		struct hs_site member = *site;
		const char *label = hs_runtime_label(style->stacks, site->stack);
		if (label)
			member.stack = hs_runtime_caller(style->stacks, site->stack);
		struct hs_ranked_group *group = group_of(&ranking, label);
		hs_vector_push(&group->sites, member);
	}
	hs_vector_for_each(group, &ranking.groups) {
		group->tree = (struct hs_call_tree){ style->stacks, HS_TREE_BOTTOM_UP, metric,
			                             .full_names = style->full_names };
		add_rows(&ranking, group);
	}
	hs_vector_sort(&ranking.rows, compare_rows);
	return ranking;
}

void hs_ranking_free(struct hs_ranking *ranking)
{
	hs_vector_for_each(group, &ranking->groups) {
		hs_call_tree_free(&group->tree);
		hs_vector_free(&group->sites);
	}
	hs_vector_free(&ranking->groups);
	hs_vector_free(&ranking->rows);
}

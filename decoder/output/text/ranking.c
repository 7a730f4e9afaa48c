#include "decoder/output/text/ranking.h"

#include "decoder/output/text/tree.h"
#include "decoder/profile/ranking.h"

enum {
	DEFAULT_DEPTH = 5,
	RUNTIME_DEPTH = 1,
};

static struct hs_tree_text text_for(const struct hs_printer *out,
                                    const struct hs_ranking_view *view)
{
	struct hs_tree_text text = {
		.out = out,
		.style = view->style,
		.sampled = view->is_sampled,
		.omits_blocks = view->omits_blocks,
	};
	hs_vector_for_each(site, view->sites)
		text.whole += hs_figures_value(&site->figures, view->metric);
	return text;
}

static void print_runtime_row(struct hs_tree_text *text, const struct hs_ranked_row *row,
                              size_t used)
{
	hs_auto_free char *title = hs_format("[runtime] %s", row->group->label);
	hs_print_fitted(text->out, HS_STYLE_PLAIN, title, hs_printer_room(text->out, used));
	hs_print(text->out, "\n");
	hs_tree_print_parts(text, hs_branch_split(text->tree, &row->branch, text->split),
	                    text->style->depth ? text->style->depth : RUNTIME_DEPTH);
}

static void print_function_row(struct hs_tree_text *text, const struct hs_branch *function,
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

static void print_row(struct hs_tree_text *text, const struct hs_ranked_row *row)
{
	text->tree = &row->group->tree;
	uint64_t value = hs_figures_value(&row->branch.figures, text->tree->metric);
	text->least_value = HS_MAX(value / 5, text->whole / 50);

	size_t used = hs_tree_print_figures(text, &row->branch.figures, HS_STYLE_FIGURE);
	if (row->group->label)
		print_runtime_row(text, row, used);
	else
		print_function_row(text, &row->branch, used);
}

static size_t count_shown(const struct hs_ranking_view *view, const struct hs_ranking *ranking,
                          uint64_t whole)
{
	size_t shown = HS_MIN(ranking->rows.count, view->top);
	while (view->hides_small && shown > 1 &&
	       hs_figures_value(&ranking->rows.items[shown - 1].branch.figures, view->metric) <
	               whole / 100)
		shown--;
	return shown;
}

static void print_rows(const struct hs_printer *out, const struct hs_ranking_view *view,
                       const struct hs_ranking *ranking)
{
	struct hs_tree_text text = text_for(out, view);
	text.tree = &ranking->rows.items->group->tree;
	text.split = HS_SPLIT_BY_LINE;
	text.is_brief = true;
	hs_tree_print_column_names(&text, "function, then its callers");

	size_t shown = count_shown(view, ranking, text.whole);
	for (size_t i = 0; i < shown; i++)
		print_row(&text, &ranking->rows.items[i]);

	struct hs_figures rest = { 0 };
	for (size_t i = shown; i < ranking->rows.count; i++)
		hs_figures_add(&rest, &ranking->rows.items[i].branch.figures);
	if (shown < ranking->rows.count) {
		hs_tree_print_figures(&text, &rest, HS_STYLE_PLAIN);
		hs_print(out, "in %s\n", HS_COUNTED(ranking->rows.count - shown, "more function"));
	}
	hs_vector_free(&text.forks);
}

void hs_print_ranking(const struct hs_printer *out, const struct hs_ranking_view *view)
{
	struct hs_ranking ranking = hs_rank(view->sites, view->style, view->metric);
	if (ranking.rows.count)
		print_rows(out, view, &ranking);
	else
		hs_print(out, "  Nothing.\n");
	hs_ranking_free(&ranking);
}

void hs_print_call_tree(const struct hs_printer *out, const struct hs_ranking_view *view,
                        enum hs_tree_direction direction, double least_share)
{
	struct hs_call_tree tree = { view->style->stacks, direction, view->metric,
		                     .full_names = view->style->full_names };
	const struct hs_branch root =
		hs_call_tree_root(&tree, view->sites->items, view->sites->count);

	struct hs_tree_text text = text_for(out, view);
	text.tree = &tree;
	text.split = HS_SPLIT_BY_FUNCTION;
	text.least_value = hs_share_of(text.whole, least_share);
	hs_tree_print_column_names(&text, direction == HS_TREE_TOP_DOWN
	                                          ? "function, then what it calls"
	                                          : "function, then its callers");
	hs_tree_print_figures(&text, &root.figures, HS_STYLE_FIGURE);
	hs_print(out, "(all)\n");
	hs_tree_print_parts(&text, hs_branch_split(&tree, &root, text.split),
	                    view->style->depth ? view->style->depth : SIZE_MAX);

	hs_vector_free(&text.forks);
	hs_call_tree_free(&tree);
}

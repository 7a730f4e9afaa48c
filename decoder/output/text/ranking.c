#include "decoder/output/text/ranking.h"

#include "decoder/output/text/tree.h"
#include "decoder/profile/ranking.h"
#include "decoder/stacks/runtime.h"

enum {
	DEFAULT_DEPTH = 5,
	RUNTIME_DEPTH = 1,
};

struct hs_short_text hs_more_rows_text(const struct hs_stack_style *style, size_t count)
{
	hs_auto_free char *noun = hs_format("more %s", hs_row_noun(style->stacks));
	return hs_counted_text(count, noun);
}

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

static void print_runtime_row(struct hs_tree_text *text, const char *label,
                              const struct hs_branch *all, size_t used)
{
	hs_auto_free char *title = hs_format("[runtime] %s", label);
	hs_print_fitted(text->out, HS_STYLE_PLAIN, title, hs_printer_room(text->out, used));
	hs_print(text->out, "\n");
	hs_tree_print_parts(text, hs_branch_split(text->tree, all, text->split),
	                    text->style->depth ? text->style->depth : RUNTIME_DEPTH);
}

static void print_function_row(struct hs_tree_text *text, const struct hs_branch *function,
                               size_t used)
{
	size_t depth = text->style->depth ? text->style->depth : DEFAULT_DEPTH;
	hs_branch_list lines = hs_branch_split(text->tree, function, HS_SPLIT_BY_LINE);

	const uint64_t most = hs_figures_value(&lines.items->figures, text->tree->metric);
	/* Under a row of another ranking, a line that has nearly all stands for its function. */
	const bool is_one = lines.count == 1 || (text->indent && most > text->whole / 5 * 4);
	used = hs_print_branch(text->out, text->style, is_one ? lines.items : function,
	                       HS_STYLE_NAME, used);
	if (is_one && lines.count > 1)
		used += hs_print_styled(text->out, HS_STYLE_DIM, "  (%s)",
		                        HS_PERCENT(most, text->whole));
	if (is_one)
		hs_print_skipped(text->out, text->style, function->heaviest_stack, used);
	hs_print(text->out, "\n");
	if (!is_one) {
		hs_tree_print_parts(text, lines, depth);
		return;
	}

	hs_tree_print_source(text, function);
	if (function->kind == HS_BRANCH_FRAME && depth > 1)
		hs_tree_print_parts(text, hs_branch_split(text->tree, lines.items, text->split),
		                    depth - 1);
	hs_vector_free(&lines);
}

/* Ends the line with what the sites have in common, and puts their callers below. Frees them. */
static void print_tree_of(struct hs_tree_text *text, hs_site_list sites, size_t used)
{
	struct hs_stacks *stacks = text->style->stacks;
	const char *label = hs_runtime_label(stacks, sites.items->stack);
	hs_vector_for_each(site, &sites)
		site->stack = label ? hs_runtime_caller(stacks, site->stack) : site->stack;

	const struct hs_branch all = hs_call_tree_root(text->tree, sites.items, sites.count);
	if (label) {
		print_runtime_row(text, label, &all, used);
	} else {
		hs_branch_list functions = hs_branch_split(text->tree, &all, HS_SPLIT_PREVIEW);
		functions.items->parent = NULL;
		print_function_row(text, functions.items, used);
		hs_vector_free(&functions);
	}
	hs_call_tree_free(text->tree);
	hs_vector_free(&sites);
}

static void print_row(struct hs_tree_text *text, const struct hs_ranked_row *row)
{
	hs_site_list sites = { 0 };
	for (size_t i = 0; i < row->site_count; i++)
		hs_vector_push(&sites, *row->sites[i]);
	text->least_value =
		HS_MAX(hs_figures_value(&row->figures, text->tree->metric) / 5, text->whole / 50);
	print_tree_of(text, sites, hs_tree_print_figures(text, &row->figures, HS_STYLE_FIGURE));
}

static struct hs_call_tree callers_tree(const struct hs_stack_style *style, enum hs_metric metric)
{
	return (struct hs_call_tree){ style->stacks, HS_TREE_BOTTOM_UP, metric,
		                      .full_names = style->full_names };
}

void hs_print_callers(const struct hs_printer *out, const struct hs_stack_style *style,
                      const hs_shares *shares, size_t used)
{
	struct hs_call_tree tree = callers_tree(style, HS_METRIC_BYTES);
	struct hs_tree_text text = {
		out, style, &tree, .split = HS_SPLIT_BY_LINE, .is_brief = true, .indent = used
	};
	hs_site_list sites = { 0 };
	hs_vector_for_each(share, shares) {
		if (share->value)
			hs_vector_push(&sites,
			               { share->stack, .figures.allocated_bytes = share->value });
		text.whole += share->value;
	}
	if (sites.count > 1 && style->stacks->grouping != HS_BY_STACK) {
		text.least_value = text.whole / 5;
		print_tree_of(&text, sites, used);
		hs_vector_free(&text.forks);
		return;
	}
	hs_vector_free(&sites);
	hs_print_stack(out, style, hs_heaviest_stack(shares), used);
	hs_print_runtime_note(out, style->stacks, hs_heaviest_stack(shares), used);
}

static size_t count_shown(const struct hs_ranking_view *view, const struct hs_ranking *ranking,
                          uint64_t whole)
{
	size_t shown = HS_MIN(ranking->rows.count, view->top);
	while (view->hides_small && shown > 1 &&
	       hs_figures_value(&ranking->rows.items[shown - 1].figures, view->metric) <
	               whole / 100)
		shown--;
	return shown;
}

static void print_rows(const struct hs_printer *out, const struct hs_ranking_view *view,
                       const struct hs_ranking *ranking)
{
	struct hs_tree_text text = text_for(out, view);
	struct hs_call_tree tree = callers_tree(view->style, view->metric);
	text.tree = &tree;
	text.split = HS_SPLIT_BY_LINE;
	text.is_brief = true;
	hs_tree_print_column_names(&text, "function, then its callers");

	size_t shown = count_shown(view, ranking, text.whole);
	for (size_t i = 0; i < shown; i++)
		print_row(&text, &ranking->rows.items[i]);

	struct hs_figures rest = { 0 };
	for (size_t i = shown; i < ranking->rows.count; i++)
		hs_figures_add(&rest, &ranking->rows.items[i].figures);
	if (shown < ranking->rows.count) {
		hs_tree_print_figures(&text, &rest, HS_STYLE_PLAIN);
		hs_print(out, "in %s\n",
		         hs_more_rows_text(view->style, ranking->rows.count - shown).text);
	}
	hs_vector_free(&text.forks);
}

void hs_print_ranking(const struct hs_printer *out, const struct hs_ranking_view *view)
{
	struct hs_ranking ranking = hs_rank(view->sites, view->style->stacks, view->metric, false);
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

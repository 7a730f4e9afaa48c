#include "decoder/output/tree_text.h"

enum {
	VALUE_COLUMNS = 12,
	SHARE_COLUMNS = 6,
	DETAIL_COLUMNS = 11,
	MOST_FORKS_DRAWN = 16,
};

static int detail_columns(const struct hs_tree_text *text)
{
	return text->omits_blocks || (text->out->width < 70 && !text->sampled) ? 0 : DETAIL_COLUMNS;
}

void hs_tree_print_column_names(const struct hs_tree_text *text, const char *frames_name)
{
	bool is_bytes = hs_metric_is_bytes(text->tree->metric);
	const char *detail = is_bytes ? "blocks" : "bytes";
	if (text->tree->metric == HS_METRIC_TEMPORARY)
		detail = "of its own";

	size_t used = hs_print_styled(text->out, HS_STYLE_DIM, "%*s%*s%*.*s  ", VALUE_COLUMNS,
	                              is_bytes ? "bytes" : "blocks", SHARE_COLUMNS, "share",
	                              detail_columns(text), detail_columns(text),
	                              text->sampled ? "margin" : detail);
	hs_print_fitted(text->out, HS_STYLE_DIM, frames_name, hs_printer_room(text->out, used));
	hs_print(text->out, "\n");
}

static struct hs_short_text detail_text(const struct hs_tree_text *text,
                                        const struct hs_figures *figures)
{
	enum hs_metric metric = text->tree->metric;

	if (text->sampled)
		return hs_margin_text(hs_figures_value(figures, metric),
		                      hs_margin(hs_figures_variance(figures, metric)));
	if (metric == HS_METRIC_TEMPORARY)
		return hs_percent_text(figures->temporary, figures->allocations);
	if (metric == HS_METRIC_ALLOCATIONS)
		return hs_size_text(figures->allocated_bytes);
	if (metric == HS_METRIC_PEAK)
		return hs_count_text(figures->peak_blocks);
	return hs_count_text(metric == HS_METRIC_LIVE ? figures->live_blocks
	                                              : figures->allocations);
}

size_t hs_tree_print_figures(const struct hs_tree_text *text, const struct hs_figures *figures,
                             enum hs_style style)
{
	const struct hs_printer *out = text->out;
	uint64_t value = hs_figures_value(figures, text->tree->metric);

	size_t used = hs_print_styled(out, style, "%*s", VALUE_COLUMNS,
	                              hs_metric_is_bytes(text->tree->metric) ? HS_SIZE(value)
	                                                                     : HS_COUNT(value));
	style = style == HS_STYLE_DIM ? style : HS_STYLE_PLAIN;
	used += hs_print_styled(out, style, "%*s", SHARE_COLUMNS, HS_PERCENT(value, text->whole));
	if (detail_columns(text))
		used += hs_print_styled(out, style, " %*s", DETAIL_COLUMNS - 1,
		                        detail_text(text, figures).text);
	return used + hs_print(out, "  ");
}

/* `figures` may be NULL. With `is_twig`, the row is the first to hang from the last fork. */
static size_t start_row(const struct hs_tree_text *text, const struct hs_figures *figures,
                        bool is_twig)
{
	/* By: UTF-8, twig, more rows to come. */
	static const char *const lines[2][2][2] = {
		{ { "  ", "| " }, { "` ", "+ " } },
		{ { "  ", "│ " }, { "└ ", "├ " } },
	};
	const struct hs_printer *out = text->out;
	size_t used = figures ? hs_tree_print_figures(text, figures, HS_STYLE_DIM)
	                      : hs_print(out, "%*s  ",
	                                 VALUE_COLUMNS + SHARE_COLUMNS + detail_columns(text), "");

	size_t count = text->forks.count;
	for (size_t i = count - HS_MIN(count, MOST_FORKS_DRAWN); i < count; i++)
		used += hs_print_styled(
			out, HS_STYLE_DIM, "%s",
			lines[out->unicode][is_twig && i == count - 1][text->forks.items[i]]);
	return used;
}

void hs_tree_print_source(const struct hs_tree_text *text, const struct hs_branch *branch)
{
	hs_auto_free char *source =
		text->split == HS_SPLIT_BY_LINE ? hs_branch_source(text->style, branch) : NULL;
	if (source)
		hs_print_source(text->out, source, start_row(text, NULL, false));
}

static void print_branch(struct hs_tree_text *text, const struct hs_branch *branch,
                         const struct hs_figures *figures, bool is_twig, size_t depth)
{
	if (branch->most_folded) {
		start_row(text, figures, is_twig);
		hs_print_folded(text->out, branch);
		hs_print(text->out, "\n");
		figures = NULL;
		is_twig = false;
	}
	if (branch->kind == HS_BRANCH_END && !is_twig)
		return;

	hs_print_branch(text->out, text->style, branch, HS_STYLE_PLAIN,
	                start_row(text, figures, is_twig));
	hs_print(text->out, "\n");
	hs_tree_print_source(text, branch);

	if (hs_branch_goes_on(text->tree, branch) && depth > 1)
		hs_tree_print_parts(text, hs_branch_split(text->tree, branch, text->split),
		                    depth - 1);
}

static void print_rest(const struct hs_tree_text *text, const struct hs_figures *rest, size_t count,
                       bool is_all)
{
	start_row(text, is_all ? NULL : rest, !is_all);
	hs_print_styled(text->out, HS_STYLE_DIM, "(%s)",
	                is_all ? HS_COUNTED(count, "small branch") : HS_COUNTED(count, "other"));
	hs_print(text->out, "\n");
}

void hs_tree_print_parts(struct hs_tree_text *text, hs_branch_list parts, size_t depth)
{
	enum hs_metric metric = text->tree->metric;
	size_t shown = 0;
	while (shown < HS_MIN(parts.count, text->most_parts) &&
	       hs_figures_value(&parts.items[shown].figures, metric) >= text->least_value)
		shown++;
	/* Even among many small ones, the greatest shows the way. */
	shown += !shown && parts.count && text->most_parts != SIZE_MAX;

	struct hs_figures rest = { 0 };
	for (size_t i = shown; i < parts.count; i++)
		hs_figures_add(&rest, &parts.items[i].figures);

	/* What goes on nearly whole needs no fork: its figures tell that a little went elsewhere.
	 */
	if (shown == 1 && hs_figures_value(&rest, metric) <=
	                          hs_figures_value(&parts.items->figures, metric) / 9) {
		print_branch(text, parts.items, parts.count > 1 ? &parts.items->figures : NULL,
		             false, depth);
	} else if (shown) {
		hs_vector_push(&text->forks, true);
		for (size_t i = 0; i < shown; i++) {
			text->forks.items[text->forks.count - 1] = i + 1 < parts.count;
			print_branch(text, &parts.items[i], &parts.items[i].figures, true, depth);
		}
		text->forks.items[text->forks.count - 1] = false;
		if (shown < parts.count)
			print_rest(text, &rest, parts.count - shown, false);
		text->forks.count--;
	} else if (parts.count) {
		print_rest(text, &rest, parts.count, true);
	}
	hs_vector_free(&parts);
}

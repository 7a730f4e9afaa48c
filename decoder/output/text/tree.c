#include "decoder/output/text/tree.h"

enum {
	VALUE_COLUMNS = 12,
	SHARE_COLUMNS = 6,
	DETAIL_COLUMNS = 11,
	MOST_FORKS_DRAWN = 16,
	MOST_BRIEF_PARTS = 3,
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
	const size_t columns = VALUE_COLUMNS + SHARE_COLUMNS + detail_columns(text) + 2;
	size_t used =
		figures && !text->indent
			? hs_tree_print_figures(text, figures, HS_STYLE_DIM)
			: hs_print(out, "%*s", (int)(text->indent ? text->indent : columns), "");

	/* In a ranking, callers stand in from the function that they belong to. */
	size_t count = text->forks.count;
	if (text->is_brief && !text->indent)
		used += hs_print(out, "  ");
	for (size_t i = count - HS_MIN(count, MOST_FORKS_DRAWN); i < count; i++)
		used += hs_print_styled(
			out, HS_STYLE_DIM, "%s",
			lines[out->unicode][is_twig && i == count - 1][text->forks.items[i]]);
	if (figures && text->indent)
		used += hs_print_styled(
			out, HS_STYLE_DIM, "%s ",
			HS_PERCENT(hs_figures_value(figures, text->tree->metric), text->whole));
	return used;
}

void hs_tree_print_source(const struct hs_tree_text *text, const struct hs_branch *branch)
{
	hs_auto_free char *source =
		text->split == HS_SPLIT_BY_LINE ? hs_branch_source(text->style, branch) : NULL;
	if (source)
		hs_print_source(text->out, source, start_row(text, NULL, false));
}

/* Under a row of another ranking there is little room, so each fork asks more of its parts. */
static uint64_t least_value(const struct hs_tree_text *text)
{
	return text->least_value * (text->indent ? 1 + text->forks.count : 1);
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

	size_t used = start_row(text, figures, is_twig);
	if (branch->is_line_of_parent && branch->frame.line) {
		used += hs_print(text->out, "at line %u", branch->frame.line);
		hs_print_skipped(text->out, text->style, branch->heaviest_stack, used);
	} else {
		hs_print_branch(text->out, text->style, branch, HS_STYLE_PLAIN, used);
	}
	hs_print(text->out, "\n");
	hs_tree_print_source(text, branch);

	if (hs_branch_goes_on(text->tree, branch) && depth > 1)
		hs_tree_print_parts(text, hs_branch_split(text->tree, branch, text->split),
		                    depth - 1);
}

static void print_fork(struct hs_tree_text *text, const hs_branch_list *parts, size_t shown,
                       bool with_rest, size_t depth)
{
	size_t rows = shown + with_rest;

	hs_vector_push(&text->forks, true);
	for (size_t i = 0; i < shown; i++) {
		text->forks.items[text->forks.count - 1] = i + 1 < rows;
		const struct hs_branch *part = &parts->items[i];
		bool is_mere_example =
			!part->is_line_of_parent &&
			hs_figures_value(&part->figures, text->tree->metric) < least_value(text);
		print_branch(text, part, &part->figures, true, is_mere_example ? 1 : depth);
	}
	if (shown < rows) {
		struct hs_figures rest = { 0 };
		for (size_t i = shown; i < parts->count; i++)
			hs_figures_add(&rest, &parts->items[i].figures);
		text->forks.items[text->forks.count - 1] = false;
		start_row(text, &rest, true);
		hs_print_styled(text->out, HS_STYLE_DIM, "(%s)",
		                HS_COUNTED(parts->count - shown, "smaller branch"));
		hs_print(text->out, "\n");
	}
	text->forks.count--;
}

void hs_tree_print_parts(struct hs_tree_text *text, hs_branch_list parts, size_t depth)
{
	size_t shown = 0;
	uint64_t shown_value = 0;
	uint64_t hidden_value = 0;
	hs_vector_for_each(part, &parts) {
		uint64_t value = hs_figures_value(&part->figures, text->tree->metric);
		bool is_shown = value >= least_value(text);
		if (text->is_brief)
			is_shown = !shown || (is_shown && shown < MOST_BRIEF_PARTS);
		shown += is_shown;
		*(is_shown ? &shown_value : &hidden_value) += value;
	}

	/* The figures tell when a little went elsewhere; when much did, it gets a row. */
	bool with_rest = !(text->indent && text->forks.count) &&
	                 hidden_value > (text->is_brief ? shown_value : text->least_value);
	if (shown == 1 && !with_rest)
		print_branch(text, parts.items, parts.count > 1 ? &parts.items->figures : NULL,
		             false, depth);
	else
		print_fork(text, &parts, shown, with_rest, depth);
	hs_vector_free(&parts);
}

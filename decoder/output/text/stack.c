#include "decoder/output/text/stack.h"

#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/stacks/runtime.h"
#include "decoder/symbols/source.h"

enum {
	DEFAULT_DEPTH = 8,
	GAP = 2,
	FRAMES_WITH_SOURCE = 3,
};

/* A function's own name says more than its outer scopes, so those go first. */
static size_t print_name(const struct hs_printer *out, enum hs_style style, const char *name,
                         size_t columns)
{
	if (!out->fits_names || hs_columns(name) <= columns)
		return hs_print_styled(out, style, "%s", name);

	for (const char *scope = name; (scope = strstr(scope, "::")); scope += 2) {
		if (hs_columns(scope) + 1 <= columns)
			return hs_print_styled(out, style, "...%s", scope + 2);
	}
	return hs_print_fitted(out, style, name, columns);
}

size_t hs_print_frame(const struct hs_printer *out, const struct hs_stack_style *style,
                      const struct hs_frame *frame, enum hs_style name_style, size_t used)
{
	hs_auto_free char *name = hs_frame_name(style, frame);
	hs_auto_free char *place = hs_frame_place(style, frame);
	size_t room = style->full_names || !out->fits_names ? SIZE_MAX : hs_printer_room(out, used);

	/* A source line is worth cutting the name for, and a module is not. */
	if (!*place || (!frame->file && hs_columns(name) + GAP + hs_columns(place) > room))
		return used + print_name(out, name_style, name, room);

	size_t place_columns = HS_MIN(GAP + hs_columns(place), room / 2);
	size_t name_columns = print_name(out, name_style, name, room - place_columns);
	used += name_columns + hs_print(out, "%*s", GAP, "");
	return used + hs_print_fitted(out, HS_STYLE_DIM, place, room - name_columns - GAP);
}

size_t hs_print_branch(const struct hs_printer *out, const struct hs_stack_style *style,
                       const struct hs_branch *branch, enum hs_style name_style, size_t used)
{
	if (branch->kind == HS_BRANCH_FRAME)
		return hs_print_frame(out, style, &branch->frame, name_style, used);
	return used +
	       hs_print_fitted(out, HS_STYLE_DIM,
	                       branch->kind == HS_BRANCH_CUT ? branch->frame.function : "(itself)",
	                       hs_printer_room(out, used));
}

void hs_print_folded(const struct hs_printer *out, const struct hs_branch *branch)
{
	hs_print_styled(out, HS_STYLE_DIM, "(%s%s)",
	                branch->least_folded < branch->most_folded ? "up to " : "",
	                HS_COUNTED(branch->most_folded, "recursive frame"));
}

void hs_print_skipped(const struct hs_printer *out, const struct hs_stack_style *style,
                      uint32_t stack, size_t used)
{
	const struct hs_frame wrapper = hs_skipped_frame(style->stacks, stack);
	if (!wrapper.function)
		return;

	/* A script's line is one site, however many native functions allocate for it. */
	bool is_example =
		!hs_frame_language(&wrapper) && !style->stacks->wrappers.keeps_native &&
		hs_location_is_interpreted(
			style->stacks,
			hs_stack_location(style->stacks, hs_frames_of(style->stacks, stack).stack));
	hs_auto_free char *text = hs_format("  %svia %s", is_example ? "e.g. " : "",
	                                    hs_frame_short_name(style->stacks, &wrapper));
	if (!out->fits_names || used + hs_columns(text) <= out->width)
		hs_print_styled(out, HS_STYLE_DIM, "%s", text);
}

char *hs_branch_source(const struct hs_stack_style *style, const struct hs_branch *branch)
{
	if (!style->shows_source || branch->kind != HS_BRANCH_FRAME)
		return NULL;
	size_t depth = 0;
	for (const struct hs_branch *above = branch; above; above = above->parent)
		depth += above->frame.line > 0 &&
		         (!above->parent || above->parent->frame.function != above->frame.function);

	struct hs_source_line line;
	if (depth > FRAMES_WITH_SOURCE ||
	    !hs_symbols_source_line(style->stacks->symbols, branch->frame.file, branch->frame.line,
	                            &line))
		return NULL;
	bool is_newer = style->recorded_unix_ns && line.modified_unix_ns > style->recorded_unix_ns;
	return hs_format("%s%s", is_newer ? "(file is newer than the trace) " : "", line.text);
}

void hs_print_source(const struct hs_printer *out, const char *source, size_t used)
{
	used += hs_print_styled(out, HS_STYLE_DIM, "  > ");
	hs_print_fitted(out, HS_STYLE_DIM, source, hs_printer_room(out, used));
	hs_print(out, "\n");
}

void hs_print_stack(const struct hs_printer *out, const struct hs_stack_style *style,
                    uint32_t stack, size_t used)
{
	const struct hs_site site = { .stack = stack, .figures.allocations = 1 };
	struct hs_call_tree tree = { .stacks = style->stacks, .metric = HS_METRIC_ALLOCATIONS };
	const struct hs_branch root = hs_call_tree_root(&tree, &site, 1);
	size_t depth = style->depth ? style->depth : DEFAULT_DEPTH;
	HS_VECTOR(struct hs_branch *) shown = { 0 };

	for (const struct hs_branch *branch = &root;
	     shown.count < depth && (branch == &root || branch->kind == HS_BRANCH_FRAME);) {
		bool is_first = branch == &root;
		hs_vector_push(&shown, hs_branch_split(&tree, branch, HS_SPLIT_BY_LINE).items);
		branch = shown.items[shown.count - 1];

		if (branch->most_folded) {
			hs_print(out, "%*s", (int)used, "");
			hs_print_folded(out, branch);
			hs_print(out, "\n");
		}
		if (is_first) {
			hs_print_skipped(out, style, stack,
			                 hs_print_branch(out, style, branch, HS_STYLE_NAME, used));
			hs_print(out, "\n");
		} else if (branch->kind != HS_BRANCH_END) {
			hs_print_branch(out, style, branch, HS_STYLE_PLAIN,
			                hs_print(out, "%*s", (int)used, ""));
			hs_print(out, "\n");
		}
		hs_auto_free char *source = hs_branch_source(style, branch);
		if (source)
			hs_print_source(out, source, hs_print(out, "%*s", (int)used, ""));
	}

	hs_vector_for_each(branch, &shown)
		free(*branch);
	hs_vector_free(&shown);
	hs_call_tree_free(&tree);
}

void hs_print_runtime_note(const struct hs_printer *out, struct hs_stacks *stacks, uint32_t stack,
                           size_t indent)
{
	const char *label = hs_runtime_label(stacks, stack);
	if (label)
		hs_print_styled(out, HS_STYLE_DIM, "%*s[runtime] %s\n", (int)indent, "", label);
}

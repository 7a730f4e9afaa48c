/* "main;parse;grow 4096": a stack from the outside in, and its figure. Flame graphs read this. */
#include <inttypes.h>

#include "decoder/output/export/export.h"

struct folded {
	const struct hs_export_options *options;
	struct hs_stacks *stacks; /* Of all the traces, with only a name for each frame. */
	HS_VECTOR(uint64_t) value_by_stack;
};

static void *open_folded(const struct hs_export_options *options)
{
	struct folded *folded = hs_new(struct folded);
	folded->options = options;
	folded->stacks = hs_stacks_new(NULL, (struct hs_wrappers){ 0 });
	return folded;
}

/* A line that ends with two numbers is read as the two sides of a comparison. */
static bool ends_with_number(const char *name)
{
	const char *space = strrchr(name, ' ');
	return space && !space[1 + strspn(space + 1, "0123456789.")];
}

/* A name such as <module> says nothing without its place. */
static char *label_of(struct hs_stacks *stacks, const struct hs_frame *frame, bool is_full)
{
	if (!hs_frame_language(frame))
		return hs_export_name(stacks, frame, is_full);
	hs_auto_free char *place =
		hs_frame_place(&(struct hs_stack_style){ stacks, .full_names = is_full }, frame);
	return hs_format("%s (%s)", frame->function, place);
}

static void keep_name(const struct hs_stack_copier *copier, struct hs_frame *frame)
{
	const struct hs_export_options *options = copier->context;
	hs_auto_free char *name = label_of(copier->from, frame, options->full_names);
	hs_auto_free char *safe = hs_escape_reserved(name, ends_with_number(name) ? "; " : ";");
	*frame = (struct hs_frame){ .function = hs_stacks_string(copier->to, safe) };
}

static void add_trace(void *writer, struct hs_export_trace *trace)
{
	struct folded *folded = writer;
	struct hs_stack_copier copier = { trace->input->stacks, folded->stacks, keep_name,
		                          folded->options, .labels_cuts = true };

	hs_vector_for_each(site, &trace->sites.list) {
		uint64_t value = hs_figures_value(&site->figures, folded->options->by);
		if (value)
			*hs_vector_at_grown(
				&folded->value_by_stack,
				hs_stack_copy(&copier, hs_frames_of(copier.from, site->stack))) +=
				value;
	}
	hs_stack_copier_free(&copier);
}

static void write_lines(void *writer)
{
	const struct folded *folded = writer;
	FILE *out = folded->options->out;
	hs_word_list names = { 0 };
	struct hs_frame frame;

	for (uint32_t stack = 0; stack < folded->value_by_stack.count; stack++) {
		if (!folded->value_by_stack.items[stack])
			continue;
		for (struct hs_frame_cursor at = hs_all_frames_of(stack);
		     hs_frame_next(folded->stacks, &at, &frame);)
			hs_vector_push(&names, frame.function);
		while (names.count) {
			fputs(names.items[--names.count], out);
			putc(names.count ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", folded->value_by_stack.items[stack]);
	}
	hs_vector_free(&names);
}

static void close_folded(void *writer)
{
	struct folded *folded = writer;
	hs_stacks_unref(folded->stacks);
	hs_vector_free(&folded->value_by_stack);
	free(folded);
}

const struct hs_export_format hs_export_folded = {
	.traits = HS_EXPORT_MANY_TRACES | HS_EXPORT_BY | HS_EXPORT_SUPPRESSIONS,
	.open = open_folded,
	.add = add_trace,
	.finish = write_lines,
	.close = close_folded,
};

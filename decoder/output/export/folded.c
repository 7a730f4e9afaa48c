/* "main;parse;grow 4096": a stack from the outside in, and its figure. Flame graphs read this. */
#include <inttypes.h>

#include "decoder/output/export/export.h"
#include "decoder/output/export/frames.h"

struct folded {
	const struct hs_export_options *options;
	struct hs_numbering frame_names;
	struct hs_merged_stacks stacks;
	HS_VECTOR(uint64_t) value_by_node;

	struct hs_hash_map name_by_frame; /* Of the present trace. */
};

static void *open_folded(const struct hs_export_options *options)
{
	struct folded *folded = hs_new(struct folded);
	folded->options = options;
	return folded;
}

/* A line that ends with two numbers is read as the two sides of a comparison. */
static bool ends_with_number(const char *name)
{
	const char *space = strrchr(name, ' ');
	return space && !space[1 + strspn(space + 1, "0123456789.")];
}

static uint32_t name_number(struct folded *folded, struct hs_names *names, struct hs_step step,
                            uint32_t index)
{
	uint64_t *number = hs_hash_map_put(&folded->name_by_frame, hs_step_key(step) + index, NULL);
	if (!*number) {
		struct hs_frame frame = hs_step_frame(names, step, index);
		hs_auto_free char *name =
			hs_export_name(names, &frame, folded->options->full_names);
		hs_auto_free char *safe =
			hs_escape_reserved(name, ends_with_number(name) ? "; " : ";");
		*number = hs_number_of(&folded->frame_names, safe, NULL);
	}
	return (uint32_t)*number;
}

static uint32_t node_of(struct folded *folded, struct hs_names *names, const hs_steps *steps)
{
	uint32_t node = 0;
	for (size_t i = steps->count; i-- > 0;) {
		struct hs_step step = steps->items[i];
		for (uint32_t index = (uint32_t)hs_step_frame_count(names, step); index-- > 0;)
			node = hs_merged_child(&folded->stacks, node,
			                       name_number(folded, names, step, index));
	}
	return node;
}

static void add_trace(void *writer, struct hs_export_trace *trace)
{
	struct folded *folded = writer;
	hs_steps steps = { 0 };

	hs_vector_for_each(site, &trace->sites.list) {
		uint64_t value = hs_figures_value(&site->figures, folded->options->by);
		if (!value)
			continue;
		hs_steps_of(&steps, trace->names, site->stack);
		uint32_t node = node_of(folded, trace->names, &steps);
		*hs_vector_at_grown(&folded->value_by_node, node) += value;
	}
	hs_vector_free(&steps);
	hs_hash_map_free(&folded->name_by_frame);
	folded->name_by_frame = (struct hs_hash_map){ 0 };
}

static void write_lines(void *writer)
{
	const struct folded *folded = writer;
	FILE *out = folded->options->out;
	HS_VECTOR(uint32_t) path = { 0 };

	for (uint32_t node = 1; node < folded->value_by_node.count; node++) {
		if (!folded->value_by_node.items[node])
			continue;
		for (uint32_t at = node; at; at = hs_merged_parent(&folded->stacks, at))
			hs_vector_push(&path, hs_merged_frame(&folded->stacks, at));
		while (path.count) {
			fputs(folded->frame_names.strings.items[path.items[--path.count] - 1], out);
			putc(path.count ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", folded->value_by_node.items[node]);
	}
	hs_vector_free(&path);
}

static void close_folded(void *writer)
{
	struct folded *folded = writer;
	hs_numbering_free(&folded->frame_names);
	hs_pair_table_free(&folded->stacks.nodes);
	hs_vector_free(&folded->value_by_node);
	free(folded);
}

const struct hs_export_format hs_export_folded = {
	.traits = HS_EXPORT_MANY_TRACES | HS_EXPORT_BY | HS_EXPORT_SUPPRESSIONS,
	.open = open_folded,
	.add = add_trace,
	.finish = write_lines,
	.close = close_folded,
};

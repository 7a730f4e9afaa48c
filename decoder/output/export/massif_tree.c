#include "decoder/output/export/massif_tree.h"

#include <inttypes.h>

#include "decoder/output/export/frames.h"

/* Where a holding stands after the label of a cut stack, or the last frame of a whole one. */
#define ENDED ((struct hs_frame_cursor){ .stack = HS_STACK_WHOLE })

/* The holdings that share the frames from the allocation up to one. */
struct branch {
	struct hs_holding *holdings;
	size_t count;
	uint64_t bytes;
	struct hs_step step;
	unsigned depth;
};

typedef HS_VECTOR(struct branch) branch_list;

struct tree {
	const struct hs_export_options *options;
	struct hs_names *names;
	double least_bytes;
	branch_list waiting; /* To be written, the next one last. */
};

hs_holdings hs_holdings_of(const hs_site_list *sites, enum hs_metric metric)
{
	hs_holdings holdings = { 0 };
	hs_vector_for_each(site, sites) {
		uint64_t bytes = hs_figures_value(&site->figures, metric);
		if (bytes)
			hs_vector_push(&holdings, { hs_all_frames_of(site->stack), bytes });
	}
	return holdings;
}

static uint64_t next_key(const struct hs_holding *holding, const struct hs_names *names)
{
	return hs_step_key(hs_step_at(names, holding->at));
}

static int compare_holdings(const void *a, const void *b, void *names)
{
	return hs_compare_u64(next_key(a, names), next_key(b, names));
}

/* The least first, and the same order on every run. */
static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left;
	const struct branch *b = right;
	int order = hs_compare_u64(a->bytes, b->bytes);
	return order ? order : hs_compare_u64(hs_step_key(b->step), hs_step_key(a->step));
}

/* Moves each holding out by a frame. Those that end here are in no part. */
static branch_list split(struct hs_names *names, const struct branch *whole)
{
	branch_list parts = { 0 };
	if (whole->count)
		qsort_r(whole->holdings, whole->count, sizeof(*whole->holdings), compare_holdings,
		        names);

	for (size_t i = 0; i < whole->count; i++) {
		struct hs_holding *holding = &whole->holdings[i];
		if (holding->at.stack == HS_STACK_WHOLE)
			continue;
		struct hs_step step = hs_step_at(names, holding->at);
		if (!parts.count ||
		    hs_step_key(parts.items[parts.count - 1].step) != hs_step_key(step))
			hs_vector_push(
				&parts,
				{ .holdings = holding, .step = step, .depth = whole->depth + 1 });
		parts.items[parts.count - 1].count++;
		parts.items[parts.count - 1].bytes += holding->bytes;

		struct hs_frame passed;
		if (!hs_frame_next(names, &holding->at, &passed))
			holding->at = ENDED;
	}
	hs_vector_sort(&parts, compare_branches);
	return parts;
}

/* Queues the parts, with those below the threshold as one without holdings. Returns how many. */
static size_t queue_parts(struct tree *tree, const struct branch *whole)
{
	branch_list parts = split(tree->names, whole);
	struct branch rest = { .depth = whole->depth + 1 };
	size_t before = tree->waiting.count;

	for (; rest.count < parts.count; rest.count++) {
		if ((double)parts.items[rest.count].bytes >= tree->least_bytes)
			break;
		rest.bytes += parts.items[rest.count].bytes;
	}
	if (rest.count)
		hs_vector_push(&tree->waiting, rest);
	for (size_t i = rest.count; i < parts.count; i++)
		hs_vector_push(&tree->waiting, parts.items[i]);
	hs_vector_free(&parts);
	return tree->waiting.count - before;
}

static char *frame_text(const struct tree *tree, struct hs_step step)
{
	struct hs_frame frame = hs_step_frame(tree->names, step, 0);
	hs_auto_free char *name = hs_export_name(tree->names, &frame, tree->options->full_names);

	if (frame.file)
		return hs_format("0x%" PRIX64 ": %s (%s:%" PRIu32 ")", frame.offset, name,
		                 tree->options->full_names ? frame.file : basename(frame.file),
		                 frame.line);
	if (frame.module)
		return hs_format("0x%" PRIX64 ": %s (in %s)", frame.offset, name, frame.module);
	return hs_format("0x%" PRIX64 ": %s", frame.offset, name);
}

static void write_branch(struct tree *tree, const struct branch *branch)
{
	FILE *out = tree->options->out;
	size_t parts = branch->holdings ? queue_parts(tree, branch) : 0;

	fprintf(out, "%*sn%zu: %" PRIu64 " ", (int)branch->depth, "", parts, branch->bytes);
	if (branch->depth == 0) {
		fputs("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n", out);
	} else if (!branch->holdings) {
		fprintf(out, "in %zu %s below massif's threshold (%.2f%%)\n", branch->count,
		        branch->count == 1 ? "place," : "places, all",
		        tree->options->threshold_percent);
	} else {
		hs_auto_free char *text = frame_text(tree, branch->step);
		hs_auto_free char *safe = hs_escape_reserved(text, HS_MASSIF_RESERVED);
		fprintf(out, "%s\n", safe);
	}
}

void hs_massif_write_tree(const struct hs_export_options *options, struct hs_names *names,
                          hs_holdings *holdings)
{
	struct branch root = { .holdings = holdings->items, .count = holdings->count };
	hs_vector_for_each(holding, holdings) {
		holding->at = hs_frames_of(names, holding->at.stack);
		root.bytes += holding->bytes;
	}

	struct tree tree = {
		.options = options,
		.names = names,
		.least_bytes = (double)root.bytes * options->threshold_percent / 100,
	};
	write_branch(&tree, &root);
	while (tree.waiting.count) {
		struct branch next = tree.waiting.items[--tree.waiting.count];
		write_branch(&tree, &next);
	}
	hs_vector_free(&tree.waiting);
}

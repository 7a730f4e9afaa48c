/*
 * Valgrind's massif.out: the heap at even steps, some of them with the tree of who held it, and
 * the exact peak. The steps double whenever there are too many, so one pass is enough.
 */
#include <inttypes.h>

#include "decoder/output/export/export.h"
#include "decoder/profile/call_tree.h"

/* To ms_print this starts a comment, even within a name. */
#define RESERVED "#"

enum {
	MOST_SNAPSHOTS = 96,
	DETAILED_EVERY = 8,
	LEAST_CLOCKED_US = 100 * 1000,
	CLOCKS = HS_CLOCK_BEST,
};

struct holding {
	uint32_t stack;
	uint64_t bytes;
};

typedef HS_VECTOR(struct holding) holding_list;

struct snapshot {
	uint64_t bytes;
	holding_list holdings; /* Of every DETAILED_EVERY-th. */
};

/* By one clock, which counts microseconds or bytes. Snapshot number n is at n * `step`. */
struct series {
	uint64_t step;
	uint64_t position;
	uint64_t peak_position;
	size_t count;
	struct snapshot snapshots[MOST_SNAPSHOTS];
};

struct massif {
	const struct hs_export_options *options;
	struct hs_export_trace *trace;
	uint64_t held_bytes;
	uint64_t peak_bytes;
	struct series series[CLOCKS];
	size_t written;
};

static void *open_massif(const struct hs_export_options *options)
{
	struct massif *massif = hs_new(struct massif);
	massif->options = options;
	massif->series[HS_CLOCK_MILLISECONDS].step = 1000;
	massif->series[HS_CLOCK_BYTES].step = 1;
	return massif;
}

static holding_list holdings_of(const hs_site_list *sites, enum hs_metric metric)
{
	holding_list holdings = { 0 };
	hs_vector_for_each(site, sites) {
		uint64_t bytes = hs_figures_value(&site->figures, metric);
		if (bytes)
			hs_vector_push(&holdings, { site->stack, bytes });
	}
	return holdings;
}

static void thin_out(struct series *series)
{
	for (size_t i = 0; i < series->count; i++) {
		if (i % ((size_t)2 * DETAILED_EVERY))
			hs_vector_free(&series->snapshots[i].holdings);
		if (i % 2 == 0)
			series->snapshots[i / 2] = series->snapshots[i];
	}
	series->count = (series->count + 1) / 2;
	series->step *= 2;
}

/* Takes the snapshots before `position`. The sites have not heard of the event that is there. */
static void advance(struct massif *massif, struct series *series, uint64_t position)
{
	series->position = HS_MIN(HS_MAX(series->position, position), (uint64_t)INT64_MAX / 2);
	if (hs_likely(series->position <= series->count * series->step))
		return;

	while (series->position > MOST_SNAPSHOTS * series->step)
		thin_out(series);
	for (; series->count * series->step < series->position; series->count++) {
		struct snapshot *snapshot = &series->snapshots[series->count];
		*snapshot = (struct snapshot){ .bytes = massif->trace->sites.held_bytes };
		if (series->count % DETAILED_EVERY == 0)
			snapshot->holdings =
				holdings_of(&massif->trace->sites.list, HS_METRIC_LIVE);
	}
}

static void advance_clocks(struct massif *massif, const struct hs_replay *replay, uint64_t bytes)
{
	struct series *by_bytes = &massif->series[HS_CLOCK_BYTES];
	uint64_t from_us = HS_MIN(massif->trace->input->from.time_us, replay->now.time_us);

	advance(massif, &massif->series[HS_CLOCK_MILLISECONDS], replay->now.time_us - from_us);
	advance(massif, by_bytes, by_bytes->position + bytes);
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct massif *massif = context;
	uint64_t bytes = hs_replay_weight(replay, block).bytes;

	advance_clocks(massif, replay, bytes);
	massif->held_bytes += bytes;
	if (massif->held_bytes <= massif->peak_bytes)
		return;
	massif->peak_bytes = massif->held_bytes;
	for (size_t i = 0; i < CLOCKS; i++)
		massif->series[i].peak_position = massif->series[i].position;
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct massif *massif = context;
	uint64_t bytes = hs_replay_weight(replay, freed->block).bytes;

	advance_clocks(massif, replay, bytes);
	massif->held_bytes -= bytes;
}

static struct hs_listener begin_trace(void *writer, struct hs_export_trace *trace)
{
	struct massif *massif = writer;
	massif->trace = trace;
	trace->sites.uses_own_peak = true;
	return (struct hs_listener){ .context = massif, .allocate = on_allocate, .free = on_free };
}

static void write_text(FILE *out, const char *before, const char *text)
{
	hs_auto_free char *safe = hs_escape_reserved(text, RESERVED);
	fprintf(out, "%s%s", before, safe);
}

static void write_header(const struct massif *massif, enum hs_export_clock clock)
{
	FILE *out = massif->options->out;
	hs_auto_free char *command = hs_command_text(massif->trace->input->process);
	hs_auto_caveats hs_caveats caveats = hs_caveats_of(massif->trace->input);

	fputs("desc: exported by heapscribe", out);
	hs_vector_for_each(caveat, &caveats)
		write_text(out, caveat == caveats.items ? ". " : " ", caveat->text);
	write_text(out, "\ncmd: ", command);
	fprintf(out, "\ntime_unit: %s\n", clock == HS_CLOCK_BYTES ? "B" : "ms");
}

static char *frame_text(const struct massif *massif, const struct hs_frame *frame)
{
	const bool is_full = massif->options->full_names;
	hs_auto_free char *name = hs_export_name(massif->trace->input->stacks, frame, is_full);

	if (frame->file)
		return hs_format("0x%" PRIX64 ": %s (%s:%" PRIu32 ")", frame->offset, name,
		                 is_full ? frame->file : basename(frame->file), frame->line);
	if (frame->module)
		return hs_format("0x%" PRIX64 ": %s (in %s)", frame->offset, name, frame->module);
	return hs_format("0x%" PRIX64 ": %s", frame->offset, name);
}

/* The parts below `least_bytes` share a line. Stacks that end here are in no part. */
static void write_branch(const struct massif *massif, struct hs_call_tree *tree,
                         const struct hs_branch *branch, int depth, double least_bytes)
{
	FILE *out = massif->options->out;
	hs_branch_list parts = branch->kind == HS_BRANCH_CUT
	                               ? (hs_branch_list){ 0 }
	                               : hs_branch_split(tree, branch, HS_SPLIT_BY_LINE);
	size_t shown = 0, hidden = 0;
	uint64_t hidden_bytes = 0;
	hs_vector_for_each(part, &parts) {
		if (part->kind == HS_BRANCH_END)
			continue;
		if ((double)part->figures.live_bytes >= least_bytes) {
			parts.items[shown++] = *part;
		} else {
			hidden++;
			hidden_bytes += part->figures.live_bytes;
		}
	}

	hs_auto_free char *text = depth ? frame_text(massif, &branch->frame) : NULL;
	fprintf(out, "%*sn%zu: %" PRIu64, depth, "", shown + (hidden > 0),
	        branch->figures.live_bytes);
	write_text(out, " ",
	           text ? text : "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.");
	putc('\n', out);
	for (size_t i = 0; i < shown; i++)
		write_branch(massif, tree, &parts.items[i], depth + 1, least_bytes);
	if (hidden)
		fprintf(out, "%*sn0: %" PRIu64 " in %zu %s below massif's threshold (%.2f%%)\n",
		        depth + 1, "", hidden_bytes, hidden, hidden == 1 ? "place," : "places, all",
		        massif->options->threshold_percent);
	hs_vector_free(&parts);
}

static void write_tree(const struct massif *massif, const holding_list *holdings)
{
	hs_site_list sites = { 0 };
	hs_vector_for_each(holding, holdings)
		hs_vector_push(&sites, { holding->stack, .figures.live_bytes = holding->bytes });
	struct hs_call_tree tree = { massif->trace->input->stacks, .metric = HS_METRIC_LIVE,
		                     .keeps_all = true };
	const struct hs_branch root = hs_call_tree_root(&tree, sites.items, sites.count);
	write_branch(massif, &tree, &root, 0,
	             (double)root.figures.live_bytes * massif->options->threshold_percent / 100);
	hs_call_tree_free(&tree);
	hs_vector_free(&sites);
}

/* `kind` is "empty", "detailed" or "peak". */
static void write_snapshot(struct massif *massif, uint64_t time, struct snapshot *snapshot,
                           const char *kind)
{
	fprintf(massif->options->out,
	        "#-----------\nsnapshot=%zu\n#-----------\n"
	        "time=%" PRIu64 "\nmem_heap_B=%" PRIu64 "\nmem_heap_extra_B=0\nmem_stacks_B=0\n"
	        "heap_tree=%s\n",
	        massif->written++, time, snapshot->bytes, kind);
	if (strcmp(kind, "empty") != 0)
		write_tree(massif, &snapshot->holdings);
}

/* The peak or the end, which the finished sites know. */
static void write_moment(struct massif *massif, uint64_t time, enum hs_metric metric)
{
	const struct hs_sites *sites = &massif->trace->sites;
	struct snapshot snapshot = {
		.bytes = hs_figures_value(&sites->total, metric),
		.holdings = holdings_of(&sites->list, metric),
	};
	write_snapshot(massif, time, &snapshot, metric == HS_METRIC_PEAK ? "peak" : "detailed");
	hs_vector_free(&snapshot.holdings);
}

static void write_series(struct massif *massif, struct series *series, uint64_t unit)
{
	bool has_peak = false;

	for (size_t i = 0; i < series->count; i++) {
		struct snapshot *snapshot = &series->snapshots[i];
		if (!has_peak && i * series->step >= series->peak_position) {
			write_moment(massif, series->peak_position / unit, HS_METRIC_PEAK);
			has_peak = true;
		}
		write_snapshot(massif, i * series->step / unit, snapshot,
		               snapshot->holdings.count ? "detailed" : "empty");
	}
	if (!has_peak)
		write_moment(massif, series->peak_position / unit, HS_METRIC_PEAK);
	write_moment(massif, series->position / unit, HS_METRIC_LIVE);
}

static void end_trace(void *writer, struct hs_export_trace *trace)
{
	struct massif *massif = writer;
	uint64_t duration_us =
		hs_input_stop(trace->input).time_us -
		HS_MIN(trace->input->from.time_us, hs_input_stop(trace->input).time_us);
	enum hs_export_clock clock = massif->options->clock;
	if (clock == HS_CLOCK_BEST)
		clock = duration_us < LEAST_CLOCKED_US ? HS_CLOCK_BYTES : HS_CLOCK_MILLISECONDS;

	advance(massif, &massif->series[HS_CLOCK_MILLISECONDS], duration_us);
	write_header(massif, clock);
	write_series(massif, &massif->series[clock], clock == HS_CLOCK_BYTES ? 1 : 1000);
}

static void close_massif(void *writer)
{
	struct massif *massif = writer;
	for (struct series *series = massif->series; series < massif->series + CLOCKS; series++) {
		for (size_t i = 0; i < series->count; i++)
			hs_vector_free(&series->snapshots[i].holdings);
	}
	free(massif);
}

const struct hs_export_format hs_export_massif = {
	.traits = HS_EXPORT_SNAPSHOTS,
	.open = open_massif,
	.listen = begin_trace,
	.add = end_trace,
	.close = close_massif,
};

/*
 * Valgrind's massif.out: the heap at even steps, some of them with the tree of who held it, and
 * the exact peak. The steps double whenever there are too many, so one pass is enough.
 */
#include <inttypes.h>

#include "decoder/output/export/frames.h"
#include "decoder/output/export/massif_tree.h"
#include "decoder/output/process.h"

enum {
	MOST_SNAPSHOTS = 96,
	DETAILED_EVERY = 8,
	LEAST_CLOCKED_US = 100 * 1000,
	CLOCKS = HS_CLOCK_BEST,
};

struct snapshot {
	uint64_t bytes;
	hs_holdings holdings; /* Of every DETAILED_EVERY-th. */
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
				hs_holdings_of(&massif->trace->sites.list, HS_METRIC_LIVE);
	}
}

static void advance_clocks(struct massif *massif, const struct hs_replay *replay, uint64_t bytes)
{
	struct series *by_bytes = &massif->series[HS_CLOCK_BYTES];
	uint64_t from_us = HS_MIN(massif->trace->from.time_us, replay->now.time_us);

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

static void write_header(const struct massif *massif, enum hs_export_clock clock)
{
	const struct hs_process_record *process = massif->trace->names->replay->process;
	hs_auto_free char *command = hs_command_text(process);
	hs_auto_free char *safe = hs_escape_reserved(command, HS_MASSIF_RESERVED);

	fprintf(massif->options->out, "desc: exported by heapscribe%s\ncmd: %s\ntime_unit: %s\n",
	        process->sample_bytes ? "; sampled, so the figures are estimates" : "", safe,
	        clock == HS_CLOCK_BYTES ? "B" : "ms");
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
		hs_massif_write_tree(massif->options, massif->trace->names, &snapshot->holdings);
}

/* The peak or the end, which the finished sites know. */
static void write_moment(struct massif *massif, uint64_t time, enum hs_metric metric)
{
	const struct hs_sites *sites = &massif->trace->sites;
	struct snapshot snapshot = {
		.bytes = hs_figures_value(&sites->total, metric),
		.holdings = hs_holdings_of(&sites->list, metric),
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
	uint64_t duration_us = trace->to.time_us - HS_MIN(trace->from.time_us, trace->to.time_us);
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

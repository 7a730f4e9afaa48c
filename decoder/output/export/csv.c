/* A row for each allocating stack of each trace, quoted as in RFC 4180. */
#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/output/export/export.h"
#include "decoder/output/export/frames.h"

struct csv {
	const struct hs_export_options *options;
	bool has_header;
	hs_steps steps;
	struct hs_hash_map name_by_frame; /* Of the present trace. */
};

static void *open_csv(const struct hs_export_options *options)
{
	struct csv *csv = hs_new(struct csv);
	csv->options = options;
	return csv;
}

/* Spreadsheets run a cell that starts like a formula, quoted or not, but not after a '. */
static void begin_text(FILE *out, const char *escaped)
{
	char first = escaped[strspn(escaped, " ")];
	fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
}

static void continue_text(FILE *out, const char *escaped)
{
	for (const char *quote; (quote = strchr(escaped, '"')); escaped = quote + 1)
		fprintf(out, "%.*s\"\"", (int)(quote - escaped), escaped);
	fputs(escaped, out);
}

/* With its comma. NULL gives an empty field. */
static void write_text(FILE *out, const char *text)
{
	if (text) {
		hs_auto_free char *escaped = hs_escape(text);
		begin_text(out, escaped);
		continue_text(out, escaped);
		putc('"', out);
	}
	putc(',', out);
}

static const char *escaped_name(struct csv *csv, struct hs_names *names, struct hs_step step,
                                size_t index)
{
	uint64_t *known = hs_hash_map_put(&csv->name_by_frame, hs_step_key(step) + index, NULL);
	if (!*known) {
		struct hs_frame frame = hs_step_frame(names, step, index);
		hs_auto_free char *name = hs_export_name(names, &frame, csv->options->full_names);
		*known = (uintptr_t)hs_escape(name);
	}
	return (const char *)(uintptr_t)*known;
}

static void write_stack(struct csv *csv, struct hs_names *names)
{
	FILE *out = csv->options->out;

	hs_vector_for_each(step, &csv->steps) {
		for (size_t i = 0; i < hs_step_frame_count(names, *step); i++) {
			const char *name = escaped_name(csv, names, *step, i);
			if (step == csv->steps.items && i == 0)
				begin_text(out, name);
			else
				fputs(" <- ", out);
			continue_text(out, name);
		}
	}
	putc('"', out);
}

static void write_frame(const struct csv *csv, struct hs_names *names, const struct hs_frame *frame)
{
	FILE *out = csv->options->out;

	write_text(out,
	           csv->options->full_names ? frame->function : hs_frame_short_name(names, frame));
	write_text(out, frame->file);
	if (frame->line)
		fprintf(out, "%" PRIu32, frame->line);
	putc(',', out);
	write_text(out, frame->module);
	if (frame->offset)
		fprintf(out, "0x%" PRIx64, frame->offset);
	putc(',', out);
}

static void write_row(struct csv *csv, struct hs_names *names, const struct hs_site *site)
{
	const struct hs_process_record *process = names->replay->process;
	const struct hs_figures *figures = &site->figures;
	const uint64_t numbers[] = {
		process->pid,         process->sample_bytes,
		figures->allocations, figures->allocated_bytes,
		figures->peak_bytes,  figures->live_bytes,
		figures->live_blocks, figures->temporary,
	};
	struct hs_frame frame = hs_allocating_frame(names, site->stack);
	FILE *out = csv->options->out;

	write_text(out, names->replay->path);
	for (size_t i = 0; i < HS_COUNT_OF(numbers); i++)
		fprintf(out, "%" PRIu64 ",", numbers[i]);
	write_frame(csv, names, &frame);
	hs_steps_of(&csv->steps, names, site->stack);
	write_stack(csv, names);
	putc('\n', out);
}

static void add_trace(void *writer, struct hs_export_trace *trace)
{
	struct csv *csv = writer;

	if (!csv->has_header)
		fputs("trace,pid,sample_bytes,allocations,allocated_bytes,peak_bytes,live_bytes,"
		      "live_blocks,temporary,function,file,line,module,offset,stack\n",
		      csv->options->out);
	csv->has_header = true;

	hs_sites_sort(&trace->sites.list, csv->options->by);
	hs_vector_for_each(site, &trace->sites.list)
		write_row(csv, trace->names, site);
	hs_hash_map_free_with_values(&csv->name_by_frame);
	csv->name_by_frame = (struct hs_hash_map){ 0 };
}

static void close_csv(void *writer)
{
	struct csv *csv = writer;
	hs_vector_free(&csv->steps);
	free(csv);
}

const struct hs_export_format hs_export_csv = {
	.traits = HS_EXPORT_MANY_TRACES | HS_EXPORT_BY | HS_EXPORT_SUPPRESSIONS,
	.open = open_csv,
	.add = add_trace,
	.close = close_csv,
};

/* A row for each allocating stack of each trace, quoted as in RFC 4180. */
#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/output/export/export.h"

struct csv {
	const struct hs_export_options *options;
	bool has_header;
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

static const char *escaped_name(struct csv *csv, struct hs_stacks *stacks,
                                struct hs_frame_cursor at)
{
	if (hs_stack_is_root(at.stack))
		return hs_stack_end_label(at.stack);
	uint64_t *known = hs_hash_map_put(&csv->name_by_frame, hs_frame_id(stacks, at) + 1, NULL);
	if (!*known) {
		const struct hs_frame frame = hs_frame_at(stacks, at);
		hs_auto_free char *name = hs_export_name(stacks, &frame, csv->options->full_names);
		*known = (uintptr_t)hs_escape(name);
	}
	return (const char *)(uintptr_t)*known;
}

static void write_stack(struct csv *csv, struct hs_stacks *stacks, uint32_t stack)
{
	FILE *out = csv->options->out;
	struct hs_frame_cursor at = hs_frames_of(stacks, stack);

	begin_text(out, escaped_name(csv, stacks, at));
	continue_text(out, escaped_name(csv, stacks, at));
	while (hs_frame_next_folded(stacks, &at, &(struct hs_frame){ 0 }) &&
	       at.stack != HS_STACK_WHOLE) {
		fputs(" <- ", out);
		continue_text(out, escaped_name(csv, stacks, at));
	}
	putc('"', out);
}

static void write_frame(const struct csv *csv, struct hs_stacks *stacks,
                        const struct hs_frame *frame)
{
	FILE *out = csv->options->out;

	write_text(out,
	           csv->options->full_names ? frame->function : hs_frame_short_name(stacks, frame));
	write_text(out, frame->file);
	if (frame->line)
		fprintf(out, "%" PRIu32, frame->line);
	putc(',', out);
	write_text(out, frame->module);
	if (frame->offset)
		fprintf(out, "0x%" PRIx64, frame->offset);
	putc(',', out);
}

static void write_row(struct csv *csv, const struct hs_input *input, const struct hs_site *site)
{
	struct hs_stacks *stacks = input->stacks;
	const struct hs_figures *figures = &site->figures;
	const uint64_t numbers[] = {
		input->process->pid,      input->process->sample_bytes, figures->allocations,
		figures->allocated_bytes, figures->peak_bytes,          figures->live_bytes,
		figures->live_blocks,     figures->temporary,
	};
	struct hs_frame frame = hs_allocating_frame(stacks, site->stack);
	FILE *out = csv->options->out;

	write_text(out, input->path);
	for (size_t i = 0; i < HS_COUNT_OF(numbers); i++)
		fprintf(out, "%" PRIu64 ",", numbers[i]);
	write_frame(csv, stacks, &frame);
	write_stack(csv, stacks, site->stack);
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
		write_row(csv, trace->input, site);
	hs_hash_map_free_with_values(&csv->name_by_frame);
	csv->name_by_frame = (struct hs_hash_map){ 0 };
}

const struct hs_export_format hs_export_csv = {
	.traits = HS_EXPORT_MANY_TRACES | HS_EXPORT_BY | HS_EXPORT_SUPPRESSIONS,
	.open = open_csv,
	.add = add_trace,
	.close = free,
};

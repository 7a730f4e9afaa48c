/*
 * Version 3 of the text that heaptrack_gui and heaptrack_print read. A line is a letter and
 * hexadecimal numbers. Strings (s), addresses (i) and stacks (t) are numbered from 1 as they come,
 * and kinds of block (a) from 0. An event (+ or -) names a kind.
 */
#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/output/export/export.h"

struct heaptrack {
	FILE *out;
	struct hs_export_trace *trace;
	uint64_t time_ms;

	struct hs_numbering strings;
	struct hs_stack_copier copier; /* Its ids of locations are the addresses' numbers. */
	uint32_t address_count;
	HS_VECTOR(uint32_t) node_by_stack;
	struct hs_pair_table kinds; /* (node, size) */
	HS_VECTOR(uint32_t) kind_by_block;
};

static void *open_heaptrack(const struct hs_export_options *options)
{
	struct heaptrack *writer = hs_new(struct heaptrack);
	writer->out = options->out;
	writer->copier.to = hs_stacks_new(NULL, (struct hs_wrappers){ 0 });
	writer->copier.labels_cuts = true;
	return writer;
}

static uint32_t string_number(struct heaptrack *writer, const char *text)
{
	if (!text || !*text)
		return 0;

	bool added;
	uint32_t number = hs_number_of(&writer->strings, text, &added);
	if (added) {
		hs_auto_free char *escaped = hs_escape(text);
		fprintf(writer->out, "s %zx %s\n", strlen(escaped), escaped);
	}
	return number;
}

static void write_address(struct heaptrack *writer, uint32_t location)
{
	struct hs_stacks *stacks = writer->copier.to;
	HS_VECTOR(uint32_t) fields = { 0 };
	struct hs_frame frame = { 0 };

	/* The strings' own lines must come first. */
	for (size_t i = 0; i < hs_location_frames(stacks, location).count; i++) {
		frame = hs_location_frame(stacks, location, i);
		hs_auto_free char *name = hs_export_name(stacks, &frame, true);
		hs_vector_push(&fields, string_number(writer, name));
		hs_vector_push(&fields, string_number(writer, frame.file));
		hs_vector_push(&fields, frame.line);
	}
	uint32_t module = string_number(writer, frame.module);

	fprintf(writer->out, "i %" PRIx64 " %" PRIx32, frame.offset, module);
	hs_vector_for_each(field, &fields)
		fprintf(writer->out, " %" PRIx32, *field);
	putc('\n', writer->out);
	hs_vector_free(&fields);
}

static uint32_t node_number(uint32_t copy)
{
	return hs_stack_is_root(copy) ? 0 : copy + 1 - HS_STACK_ROOTS;
}

static uint32_t write_stack(struct heaptrack *writer, uint32_t stack)
{
	const struct hs_stacks *copies = writer->copier.to;
	uint32_t added = hs_stack_count(copies);
	const uint32_t copy =
		hs_stack_copy(&writer->copier, hs_frames_of(writer->copier.from, stack));

	for (; added < hs_stack_count(copies); added++) {
		const uint32_t location = hs_stack_location(copies, added);
		while (writer->address_count < location)
			write_address(writer, ++writer->address_count);
		fprintf(writer->out, "t %" PRIx32 " %" PRIx32 "\n", location,
		        node_number(hs_stack_parent(copies, added)));
	}
	return node_number(copy);
}

static uint32_t kind_of(struct heaptrack *writer, uint32_t stack, uint64_t size)
{
	uint32_t *node = hs_vector_at_grown(&writer->node_by_stack, stack);
	if (!*node)
		*node = write_stack(writer, stack);

	size_t known = writer->kinds.pairs.count;
	uint32_t kind = hs_pair_table_id(&writer->kinds, *node, size);
	if (kind == known)
		fprintf(writer->out, "a %" PRIx64 " %" PRIx32 "\n", size, *node);
	return kind;
}

/* Nearly every line is one of these, and fprintf would take most of the time. */
static void write_line(FILE *out, char letter, uint64_t number)
{
	char line[sizeof("+ ffffffffffffffff\n")];
	char *end = line + sizeof(line);
	char *start = end;

	*--start = '\n';
	do
		*--start = "0123456789abcdef"[number & 15];
	while (number >>= 4);
	*--start = ' ';
	*--start = letter;
	fwrite_unlocked(start, 1, (size_t)(end - start), out);
}

static uint64_t elapsed_ms(const struct heaptrack *writer, struct hs_instant now)
{
	uint64_t from_us = writer->trace->input->from.time_us;
	return now.time_us > from_us ? (now.time_us - from_us) / 1000 : 0;
}

static void write_event(struct heaptrack *writer, struct hs_replay *replay, char letter,
                        uint64_t number)
{
	uint64_t time_ms = elapsed_ms(writer, replay->now);
	if (time_ms > writer->time_ms) {
		writer->time_ms = time_ms;
		write_line(writer->out, 'c', time_ms);
		if (ferror(writer->out))
			hs_replay_stop(replay);
	}
	write_line(writer->out, letter, number);
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct heaptrack *writer = context;
	uint32_t kind = kind_of(writer, block->stack, hs_replay_weight(replay, block).bytes);
	*hs_vector_at_grown(&writer->kind_by_block, hs_replay_block_id(replay, block)) = kind;
	write_event(writer, replay, '+', kind);
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct heaptrack *writer = context;
	uint32_t id = hs_replay_block_id(replay, freed->block);
	write_event(writer, replay, '-', *hs_vector_at_grown(&writer->kind_by_block, id));
}

static uint32_t page_bytes(const struct hs_replay *replay)
{
	return HS_MAX(replay->process->page_bytes, 1U);
}

static void on_memory(void *context, struct hs_replay *replay, const struct hs_memory_note *sample)
{
	write_event(context, replay, 'R', sample->rss_bytes / page_bytes(replay));
}

static struct hs_listener begin_trace(void *context, struct hs_export_trace *trace)
{
	struct heaptrack *writer = context;
	const struct hs_replay *replay = trace->input->replay;
	hs_auto_free char *command = hs_command_text(replay->process);

	writer->trace = trace;
	writer->copier.from = trace->input->stacks;
	/* The size of the machine's memory, which follows that of a page, is not recorded. */
	fprintf(writer->out, "v 10400 3\nX %s\nI %" PRIx32 " 0\n", command, page_bytes(replay));
	return (struct hs_listener){
		.context = writer,
		.allocate = on_allocate,
		.free = on_free,
		.memory = on_memory,
	};
}

/* The readers apply these themselves, and in the same way. */
static void write_suppressions(const struct heaptrack *writer, struct hs_filter *filter)
{
	const struct hs_live_block *block;
	if (!filter->rules->suppressions.count)
		return;

	for (size_t at = 0; (block = hs_replay_next_block(writer->trace->input->replay, &at));)
		hs_filter_suppression(filter, block->stack);
	hs_vector_for_each(suppression, &filter->rules->suppressions) {
		hs_auto_free char *pattern = hs_escape(suppression->pattern);
		if (suppression->used && !suppression->is_valgrinds)
			fprintf(writer->out, "S leak:%s\n", pattern);
	}
}

static void end_trace(void *context, struct hs_export_trace *trace)
{
	struct heaptrack *writer = context;
	hs_auto_caveats hs_caveats caveats = hs_caveats_of(trace->input);
	hs_vector_for_each(caveat, &caveats) {
		hs_auto_free char *text = hs_escape(caveat->text);
		fprintf(writer->out, "# %s\n", text);
	}
	write_suppressions(writer, &trace->input->filter);
	write_line(writer->out, 'c',
	           HS_MAX(elapsed_ms(writer, hs_input_stop(trace->input)), writer->time_ms));
}

static void close_heaptrack(void *context)
{
	struct heaptrack *writer = context;
	hs_numbering_free(&writer->strings);
	hs_stacks_unref(writer->copier.to);
	hs_stack_copier_free(&writer->copier);
	hs_vector_free(&writer->node_by_stack);
	hs_pair_table_free(&writer->kinds);
	hs_vector_free(&writer->kind_by_block);

	free(writer);
}

const struct hs_export_format hs_export_heaptrack = {
	.traits = HS_EXPORT_NO_SITES | HS_EXPORT_NO_WEIGHTS | HS_EXPORT_SUPPRESSIONS,
	.open = open_heaptrack,
	.listen = begin_trace,
	.add = end_trace,
	.close = close_heaptrack,
};

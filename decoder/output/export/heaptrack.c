/*
 * Version 3 of the text that heaptrack_gui and heaptrack_print read. A line is a letter and
 * hexadecimal numbers. Strings (s), addresses (i) and stacks (t) are numbered from 1 as they come,
 * and kinds of block (a) from 0. An event (+ or -) names a kind.
 */
#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/output/export/export.h"
#include "decoder/output/export/frames.h"
#include "decoder/output/process.h"

struct heaptrack {
	FILE *out;
	struct hs_export_trace *trace;
	uint64_t time_ms;

	struct hs_numbering strings;
	struct hs_hash_map address_by_step;
	uint32_t address_count;
	struct hs_merged_stacks nodes;
	HS_VECTOR(uint32_t) node_by_stack;
	struct hs_pair_table kinds; /* (node, size) */
	HS_VECTOR(uint32_t) kind_by_block;
	hs_steps steps;
};

static void *open_heaptrack(const struct hs_export_options *options)
{
	struct heaptrack *writer = hs_new(struct heaptrack);
	writer->out = options->out;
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

static void write_address(struct heaptrack *writer, struct hs_step step)
{
	struct hs_names *names = writer->trace->names;
	HS_VECTOR(uint32_t) fields = { 0 };
	struct hs_frame frame = { 0 };

	/* The strings' own lines must come first. */
	for (size_t i = 0; i < hs_step_frame_count(names, step); i++) {
		frame = hs_step_frame(names, step, i);
		hs_auto_free char *name = hs_export_name(names, &frame, true);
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

static uint32_t address_number(struct heaptrack *writer, struct hs_step step)
{
	uint64_t *number = hs_hash_map_put(&writer->address_by_step, hs_step_key(step), NULL);
	if (!*number) {
		write_address(writer, step);
		*number = ++writer->address_count;
	}
	return (uint32_t)*number;
}

static uint32_t write_stack(struct heaptrack *writer, uint32_t stack)
{
	uint32_t node = 0;

	hs_steps_of(&writer->steps, writer->trace->names, stack);
	for (size_t i = writer->steps.count; i-- > 0;) {
		uint32_t address = address_number(writer, writer->steps.items[i]);
		size_t known = writer->nodes.nodes.pairs.count;
		uint32_t parent = node;
		node = hs_merged_child(&writer->nodes, parent, address);
		if (node > known)
			fprintf(writer->out, "t %" PRIx32 " %" PRIx32 "\n", address, parent);
	}
	return node;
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
	uint64_t from_us = writer->trace->from.time_us;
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
	const struct hs_replay *replay = trace->names->replay;
	hs_auto_free char *command = hs_command_text(replay->process);

	writer->trace = trace;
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

	for (size_t at = 0; (block = hs_replay_next_block(filter->names->replay, &at));)
		hs_filter_suppression(filter, block->stack);
	hs_vector_for_each(suppression, &filter->rules->suppressions) {
		hs_auto_free char *pattern = hs_escape(suppression->pattern);
		if (suppression->used)
			fprintf(writer->out, "S leak:%s\n", pattern);
	}
}

static void end_trace(void *context, struct hs_export_trace *trace)
{
	struct heaptrack *writer = context;
	write_suppressions(writer, trace->filter);
	write_line(writer->out, 'c', HS_MAX(elapsed_ms(writer, trace->to), writer->time_ms));
}

static void close_heaptrack(void *context)
{
	struct heaptrack *writer = context;
	hs_numbering_free(&writer->strings);
	hs_hash_map_free(&writer->address_by_step);
	hs_pair_table_free(&writer->nodes.nodes);
	hs_vector_free(&writer->node_by_stack);
	hs_pair_table_free(&writer->kinds);
	hs_vector_free(&writer->kind_by_block);
	hs_vector_free(&writer->steps);
	free(writer);
}

const struct hs_export_format hs_export_heaptrack = {
	.traits = HS_EXPORT_NO_SITES | HS_EXPORT_NO_WEIGHTS | HS_EXPORT_SUPPRESSIONS,
	.open = open_heaptrack,
	.listen = begin_trace,
	.add = end_trace,
	.close = close_heaptrack,
};

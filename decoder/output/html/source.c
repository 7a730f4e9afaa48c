#include "decoder/output/html/source.h"

#include "decoder/symbols/source.h"

enum {
	CONTEXT_LINES = 8,
	MOST_LINE_BYTES = 240,
};

static int compare_places(const void *left, const void *right)
{
	const struct hs_frame *a = left, *b = right;
	return a->file != b->file ? strcmp(a->file, b->file) : hs_compare_u64(a->line, b->line);
}

/* The frames are those of one file, by rising line. */
static void write_file(struct hs_json *json, const struct hs_stack_style *style,
                       const struct hs_frame *frame, const struct hs_frame *end)
{
	uint64_t modified_unix_ns;
	hs_auto_fclose FILE *file =
		hs_symbols_open_source(style->stacks->symbols, frame->file, &modified_unix_ns);
	if (!file)
		return;
	hs_json_begin_object(json, NULL);
	hs_json_string(json, "path", frame->file);
	hs_json_bool(json, "is_newer", modified_unix_ns > style->recorded_unix_ns);
	hs_json_begin_array(json, "lines");

	hs_auto_free char *text = NULL;
	size_t capacity = 0;
	for (uint64_t number = 1; frame < end && getline(&text, &capacity, file) >= 0; number++) {
		if (number + CONTEXT_LINES >= frame->line) {
			text[HS_MIN(strcspn(text, "\r\n"), MOST_LINE_BYTES)] = '\0';
			hs_json_begin_array(json, NULL);
			hs_json_uint(json, NULL, number);
			hs_json_string(json, NULL, text);
			hs_json_end_array(json);
		}
		while (frame < end && number >= (uint64_t)frame->line + CONTEXT_LINES)
			frame++;
	}
	hs_json_end_array(json);
	hs_json_end_object(json);
}

void hs_page_write_source(struct hs_json *json, const struct hs_stack_table *table)
{
	HS_VECTOR(struct hs_frame) frames = { 0 };
	hs_vector_for_each(frame, &table->copier.to->frames) {
		if (frame->file && frame->line)
			hs_vector_push(&frames, *frame);
	}
	hs_vector_sort(&frames, compare_places);

	hs_json_begin_array(json, NULL);
	for (size_t first = 0, end = 0; first < frames.count; first = end) {
		while (end < frames.count && frames.items[end].file == frames.items[first].file)
			end++;
		write_file(json, &table->style, frames.items + first, frames.items + end);
	}
	hs_json_end_array(json);
	hs_vector_free(&frames);
}

#include "decoder/output/report/compact.h"

#include "decoder/profile/saved_report.h"
#include "decoder/stacks/copy.h"

struct row {
	uint32_t stack;     /* In the store of copies. */
	uint32_t first_new; /* The stacks from this one up to `stack` came with it. */
};

static void write_string(struct hs_json *json, struct hs_pair_table *strings, const char *text)
{
	hs_json_uint(json, NULL, hs_pair_table_id(strings, 0, (uintptr_t)text));
}

static void write_locations(struct hs_json *json, struct hs_stacks *copies)
{
	struct hs_pair_table strings = { 0 };
	hs_pair_table_id(&strings, 0, 0);
	hs_vector_for_each(frame, &copies->frames) {
		hs_pair_table_id(&strings, 0, (uintptr_t)frame->function);
		hs_pair_table_id(&strings, 0, (uintptr_t)frame->file);
		hs_pair_table_id(&strings, 0, (uintptr_t)frame->module);
	}
	hs_json_begin_array(json, "strings");
	hs_vector_for_each(string, &strings.pairs)
		hs_json_string(json, NULL, (const char *)(uintptr_t)string->key);
	hs_json_end_array(json);

	hs_json_begin_array(json, "locations");
	for (uint32_t location = 0; location < hs_location_count(copies); location++) {
		const struct hs_frame last = hs_location_frame(
			copies, location, hs_location_frames(copies, location).count - 1);
		hs_json_begin_array(json, NULL);
		write_string(json, &strings, last.module);
		hs_json_uint(json, NULL, last.offset & INT64_MAX);
		for (size_t i = 0; i < hs_location_frames(copies, location).count; i++) {
			const struct hs_frame frame = hs_location_frame(copies, location, i);
			write_string(json, &strings, frame.function);
			write_string(json, &strings, frame.file);
			hs_json_uint(json, NULL, frame.line);
		}
		hs_json_end_array(json);
	}
	hs_json_end_array(json);
	hs_pair_table_free(&strings);
}

static void write_row(struct hs_json *json, const struct hs_stacks *copies, struct row row,
                      const struct hs_figures *figures, enum hs_function function)
{
	const bool is_new = row.stack >= row.first_new;
	hs_json_begin_array(json, NULL);
	hs_json_uint(json, NULL, is_new ? hs_stack_parent(copies, row.first_new) : row.stack);
	hs_json_begin_array(json, NULL);
	for (uint32_t stack = row.first_new; stack <= row.stack; stack++)
		hs_json_uint(json, NULL, hs_stack_location(copies, stack));
	hs_json_end_array(json);
	hs_json_uint(json, NULL, function);

	uint64_t values[HS_COMPACT_FIGURES];
	size_t count = HS_COMPACT_FIGURES;
	hs_compact_figures(figures, values);
	while (count && !values[count - 1])
		count--;
	for (size_t i = 0; i < count; i++)
		hs_json_uint(json, NULL, values[i]);
	hs_json_end_array(json);
}

void hs_json_compact_sites(struct hs_json *json, struct hs_stacks *stacks,
                           const struct hs_ranking *ranking)
{
	struct hs_stacks *copies = hs_stacks_new(stacks->symbols, (struct hs_wrappers){ 0 });
	struct hs_stack_copier copier = { stacks, .to = copies };
	hs_auto_free struct row *rows = hs_alloc(ranking->rows.count, sizeof(*rows));
	for (size_t i = 0; i < ranking->rows.count; i++) {
		rows[i].first_new = hs_stack_count(copies);
		rows[i].stack = hs_stack_copy(
			&copier, hs_frames_of(stacks, ranking->rows.items[i].heaviest->stack));
	}

	hs_json_begin_object(json, "compact_sites");
	write_locations(json, copies);
	hs_json_begin_array(json, "rows");
	for (size_t i = 0; i < ranking->rows.count; i++) {
		const struct hs_ranked_row *row = &ranking->rows.items[i];
		write_row(json, copies, rows[i], &row->figures,
		          hs_stack_function(stacks, row->heaviest->stack));
	}
	hs_json_end_array(json);
	hs_json_end_object(json);
	hs_stack_copier_free(&copier);
	hs_stacks_unref(copies);
}

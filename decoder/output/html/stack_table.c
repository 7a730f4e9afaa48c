#include "decoder/output/html/stack_table.h"

#include "decoder/base/units.h"
#include "decoder/output/html/columns.h"
#include "decoder/stacks/runtime.h"

enum {
	MOST_STACKS_OF_ROW = 3
};

/* What the frames have in common is written once. */
struct symbols {
	struct hs_pair_table strings;   /* (0, a string of the store). */
	struct hs_pair_table functions; /* (name, its file or module). */
	struct hs_pair_table symbols;   /* (full name, file and module), with a function. */
};

/* Two calls on one line are one frame, since nobody could tell them apart. */
static void drop_offset(const struct hs_stack_copier *copier, struct hs_frame *frame)
{
	(void)copier;
	if (frame->line && frame->function)
		frame->offset = 0;
}

struct hs_stack_table hs_stack_table_new(const struct hs_stack_style *style)
{
	struct hs_stacks *copies = hs_stacks_new(style->stacks->symbols, (struct hs_wrappers){ 0 });
	return (struct hs_stack_table){
		{ style->stacks, copies, drop_offset, .trims = true, .labels_cuts = true }, *style
	};
}

static uint32_t node_of(uint32_t copy)
{
	return hs_stack_is_root(copy) ? 0 : copy + 1 - HS_STACK_ROOTS;
}

uint32_t hs_stack_table_add(struct hs_stack_table *table, uint32_t stack)
{
	return node_of(hs_stack_copy(&table->copier, hs_frames_of(table->copier.from, stack)));
}

uint32_t hs_stack_table_add_folded(struct hs_stack_table *table, uint32_t stack)
{
	return node_of(hs_stack_copy_first(&table->copier, hs_frames_of(table->copier.from, stack),
	                                   "(small stacks, folded)"));
}

static int compare_heaviest_first(const void *left, const void *right)
{
	const struct hs_share *a = left, *b = right;
	return a->value != b->value ? hs_compare_u64(b->value, a->value)
	                            : hs_compare_u64(a->stack, b->stack);
}

void hs_stack_table_write_row(struct hs_json *json, struct hs_stack_table *table,
                              const hs_shares *shares)
{
	struct hs_stacks *stacks = table->style.stacks;
	const struct hs_frame frame = hs_common_frame(stacks, shares);
	const char *label = hs_runtime_label(stacks, hs_heaviest_stack(shares));
	hs_auto_free char *name =
		label ? hs_format("[runtime] %s", label) : hs_frame_name(&table->style, &frame);
	hs_auto_free char *place = hs_frame_place(&table->style, &frame);
	hs_json_string(json, "name", name);
	hs_json_string(json, "place", label ? "" : place);

	hs_shares sorted = { 0 };
	uint64_t whole = 0;
	hs_vector_for_each(share, shares) {
		hs_vector_push(&sorted, *share);
		whole += share->value;
	}
	hs_vector_sort(&sorted, compare_heaviest_first);
	hs_json_uint(json, "stack_count", sorted.count);
	hs_json_begin_array(json, "stacks");
	for (size_t i = 0; i < HS_MIN(sorted.count, MOST_STACKS_OF_ROW); i++) {
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, "node", hs_stack_table_add(table, sorted.items[i].stack));
		hs_json_string(json, "share", HS_PERCENT(sorted.items[i].value, whole));
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_vector_free(&sorted);
}

static uint32_t string_id(struct symbols *known, const struct hs_stack_table *table,
                          const char *text)
{
	return hs_pair_table_id(&known->strings, 0,
	                        (uintptr_t)hs_stacks_string(table->copier.to, text ? text : ""));
}

static uint32_t symbol_id(struct symbols *known, const struct hs_stack_table *table,
                          const struct hs_frame *frame)
{
	hs_auto_free char *name = hs_frame_name(&table->style, frame);
	const char *home = frame->file ? frame->file : frame->module;
	uint32_t name_id = string_id(known, table, name);
	uint32_t function =
		hs_pair_table_id(&known->functions, name_id, string_id(known, table, home));

	uint32_t full_name = string_id(known, table, frame->function ? frame->function : name);
	uint32_t file = string_id(known, table, frame->file);
	uint32_t symbol =
		hs_pair_table_id(&known->symbols, full_name,
	                         hs_pair_key(file, string_id(known, table, frame->module)));
	known->symbols.pairs.items[symbol].extra = function;
	return symbol;
}

void hs_stack_table_write(struct hs_json *json, const struct hs_stack_table *table)
{
	const struct hs_stacks *copies = table->copier.to;
	struct symbols known = { 0 };

	hs_json_begin_object(json, NULL);
	hs_json_begin_object(json, "frames");
	HS_JSON_COLUMN(json, "symbol", frame, &copies->frames, symbol_id(&known, table, frame));
	HS_JSON_COLUMN(json, "line", frame, &copies->frames, frame->line);
	HS_JSON_COLUMN(json, "offset", frame, &copies->frames, frame->line ? 0 : frame->offset);
	HS_JSON_COLUMN(json, "inlined", frame, &copies->frames, frame->inlined);
	hs_json_end_object(json);

	hs_json_begin_array(json, "strings");
	hs_vector_for_each(row, &known.strings.pairs)
		hs_json_string(json, NULL, (const char *)(uintptr_t)row->key);
	hs_json_end_array(json);

	hs_json_begin_object(json, "functions");
	HS_JSON_COLUMN(json, "name", row, &known.functions.pairs, row->owner);
	HS_JSON_COLUMN(json, "home", row, &known.functions.pairs, row->key);
	hs_json_end_object(json);

	hs_json_begin_object(json, "symbols");
	HS_JSON_COLUMN(json, "function", row, &known.symbols.pairs, row->extra);
	HS_JSON_COLUMN(json, "name", row, &known.symbols.pairs, row->owner);
	HS_JSON_COLUMN(json, "file", row, &known.symbols.pairs, row->key >> 32);
	HS_JSON_COLUMN(json, "module", row, &known.symbols.pairs, (uint32_t)row->key);
	hs_json_end_object(json);

	hs_json_begin_object(json, "nodes");
	hs_json_begin_array(json, "back_to_parent");
	for (uint32_t stack = HS_STACK_ROOTS; stack < hs_stack_count(copies); stack++)
		hs_json_uint(json, NULL, node_of(stack) - node_of(hs_stack_parent(copies, stack)));
	hs_json_end_array(json);
	hs_json_begin_array(json, "frame");
	for (uint32_t stack = HS_STACK_ROOTS; stack < hs_stack_count(copies); stack++)
		hs_json_uint(json, NULL, hs_stack_location(copies, stack));
	hs_json_end_array(json);
	hs_json_end_object(json);
	hs_json_end_object(json);

	hs_pair_table_free(&known.strings);
	hs_pair_table_free(&known.functions);
	hs_pair_table_free(&known.symbols);
}

void hs_stack_table_free(struct hs_stack_table *table)
{
	hs_stacks_unref(table->copier.to);
	hs_stack_copier_free(&table->copier);
}

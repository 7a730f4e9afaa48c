#include "decoder/output/html/stack_table.h"

#include "decoder/analysis/runtime.h"
#include "decoder/output/html/columns.h"

/* The low bits of a frame's key. */
enum {
	FRAME_INLINED = 1,
	FRAME_HAS_LINE = 2,
	FRAME_FLAG_BITS = 2,
};

static uint32_t string_id(struct hs_stack_table *table, const char *text)
{
	const char *copy = hs_string_pool_add(&table->pool, text ? text : "");
	return hs_pair_table_id(&table->strings, 0, (uintptr_t)copy);
}

static uint32_t symbol_id(struct hs_stack_source *source, const struct hs_frame *frame)
{
	struct hs_stack_table *table = source->table;
	hs_auto_free char *name = hs_frame_name(source->style, frame);
	const char *home = frame->file ? frame->file : frame->module;
	uint32_t function = hs_pair_table_id(&table->functions, string_id(table, name),
	                                     string_id(table, home ? basename(home) : NULL));

	uint32_t full_name = string_id(table, frame->function ? frame->function : name);
	uint32_t file = string_id(table, frame->file);
	uint32_t symbol = hs_pair_table_id(&table->symbols, full_name,
	                                   hs_pair_key(file, string_id(table, frame->module)));
	table->symbols.pairs.items[symbol].extra = function;
	return symbol;
}

/* Two calls on one line are one frame, since nobody could tell them apart. */
static uint32_t child_of(struct hs_stack_source *source, uint32_t parent,
                         const struct hs_frame *frame)
{
	uint64_t key = (frame->line ? frame->line : frame->offset) << FRAME_FLAG_BITS |
	               (frame->line ? FRAME_HAS_LINE : 0) | (frame->inlined ? FRAME_INLINED : 0);
	uint32_t id = hs_pair_table_id(&source->table->frames, symbol_id(source, frame), key);
	return hs_pair_table_id(&source->table->nodes, parent, id) + 1;
}

static uint32_t label_node(struct hs_stack_source *source, const char *label)
{
	return child_of(source, 0, &(struct hs_frame){ .function = label });
}

static uint32_t add_frame(struct hs_stack_source *source, uint32_t parent,
                          const struct hs_frame *frame)
{
	bool is_main = frame->function && strcmp(frame->function, "main") == 0;
	return child_of(source, is_main ? 0 : parent, frame);
}

/* Adds below `node` the frames at the cursor's location, from the outermost down to its own. */
static uint32_t add_callers(struct hs_stack_source *source, uint32_t node,
                            struct hs_frame_cursor innermost)
{
	struct hs_names *names = source->style->names;
	uint32_t location = hs_stack_location(&names->replay->stacks, innermost.stack);

	for (uint32_t i = (uint32_t)hs_location_frame_count(names, location);
	     i-- > innermost.index;) {
		const struct hs_frame frame = hs_location_frame(names, location, i);
		if (hs_is_at_startup(names, (struct hs_frame_cursor){ innermost.stack, i }))
			node = 0;
		else if (!names->wrappers.common || !hs_frame_is_glue(names, &frame))
			node = add_frame(source, node, &frame);
	}
	return node;
}

/* Recurses at most HS_MAX_DEPTH deep. */
static uint32_t node_of(struct hs_stack_source *source, uint32_t stack)
{
	if (stack == HS_STACK_WHOLE)
		return 0;
	if (hs_stack_is_root(stack))
		return label_node(source, stack == HS_STACK_CUT_AT_DEPTH
		                                  ? "(stack cut at the depth limit)"
		                                  : "(stack cut: no unwind data)");

	if (!*hs_vector_at_grown(&source->node_by_stack, stack)) {
		const struct hs_stacks *stacks = &source->style->names->replay->stacks;
		uint32_t parent = node_of(source, hs_stack_parent(stacks, stack));
		source->node_by_stack.items[stack] =
			add_callers(source, parent, hs_all_frames_of(stack)) + 1;
	}
	return source->node_by_stack.items[stack] - 1;
}

uint32_t hs_stack_table_add(struct hs_stack_source *source, uint32_t stack)
{
	const struct hs_stacks *stacks = &source->style->names->replay->stacks;
	struct hs_frame_cursor at = hs_frames_of(source->style->names, stack);

	uint32_t parent = node_of(source, hs_stack_parent(stacks, at.stack));
	const struct hs_frame frame = hs_allocating_frame(source->style->names, stack);
	at.index++;
	return add_frame(source, add_callers(source, parent, at), &frame);
}

uint32_t hs_stack_table_add_frames(struct hs_stack_source *source, const struct hs_frame *frames,
                                   size_t count)
{
	uint32_t node = 0;
	while (count--)
		node = add_frame(source, node, &frames[count]);
	return node ? node : hs_stack_table_add(source, HS_STACK_WHOLE);
}

uint32_t hs_stack_table_add_folded(struct hs_stack_source *source, const struct hs_frame *frame)
{
	return child_of(source, label_node(source, "(small stacks, folded)"), frame);
}

static void write_frames(struct hs_json *json, const struct hs_pair_table *frames)
{
	hs_json_begin_object(json, "frames");
	HS_JSON_COLUMN(json, "symbol", row, &frames->pairs, row->owner);
	HS_JSON_COLUMN(json, "line", row, &frames->pairs,
	               row->key & FRAME_HAS_LINE ? row->key >> FRAME_FLAG_BITS : 0);
	HS_JSON_COLUMN(json, "offset", row, &frames->pairs,
	               row->key & FRAME_HAS_LINE ? 0 : row->key >> FRAME_FLAG_BITS);
	HS_JSON_COLUMN(json, "inlined", row, &frames->pairs, row->key & FRAME_INLINED);
	hs_json_end_object(json);
}

void hs_stack_table_write(struct hs_json *json, const char *key, const struct hs_stack_table *table)
{
	hs_json_begin_object(json, key);
	hs_json_begin_array(json, "strings");
	hs_vector_for_each(row, &table->strings.pairs)
		hs_json_string(json, NULL, (const char *)(uintptr_t)row->key);
	hs_json_end_array(json);

	hs_json_begin_object(json, "functions");
	HS_JSON_COLUMN(json, "name", row, &table->functions.pairs, row->owner);
	HS_JSON_COLUMN(json, "home", row, &table->functions.pairs, row->key);
	hs_json_end_object(json);

	hs_json_begin_object(json, "symbols");
	HS_JSON_COLUMN(json, "function", row, &table->symbols.pairs, row->extra);
	HS_JSON_COLUMN(json, "name", row, &table->symbols.pairs, row->owner);
	HS_JSON_COLUMN(json, "file", row, &table->symbols.pairs, row->key >> 32);
	HS_JSON_COLUMN(json, "module", row, &table->symbols.pairs, (uint32_t)row->key);
	hs_json_end_object(json);

	write_frames(json, &table->frames);

	hs_json_begin_object(json, "nodes");
	HS_JSON_COLUMN(json, "back_to_parent", row, &table->nodes.pairs,
	               row - table->nodes.pairs.items + 1 - row->owner);
	HS_JSON_COLUMN(json, "frame", row, &table->nodes.pairs, row->key);
	hs_json_end_object(json);
	hs_json_end_object(json);
}

void hs_stack_source_free(struct hs_stack_source *source)
{
	hs_vector_free(&source->node_by_stack);
}

void hs_stack_table_free(struct hs_stack_table *table)
{
	hs_string_pool_free(&table->pool);
	hs_pair_table_free(&table->strings);
	hs_pair_table_free(&table->functions);
	hs_pair_table_free(&table->symbols);
	hs_pair_table_free(&table->frames);
	hs_pair_table_free(&table->nodes);
}

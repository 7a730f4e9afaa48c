#include "decoder/replay/codes.h"

struct code {
	const struct hs_language_info *language; /* NULL for one from a later writer. */
	const char *name;                        /* Both are the store's. */
	const char *file;
	uint32_t first_line;
	bool was_located;
	size_t range_count;
	struct hs_line_range ranges[];
};

static const char *pooled(struct hs_stacks *stacks, struct hs_text text)
{
	return hs_string_pool_add_bytes(hs_symbols_strings(stacks->symbols),
	                                text.size ? text.bytes : "", text.size);
}

static struct code *code_new(struct hs_stacks *stacks, const struct hs_code_note *note,
                             struct hs_text table)
{
	const struct hs_language_info *language = hs_language_with_id(note->language);
	hs_line_ranges ranges = { 0 };
	if (language && table.size == note->table_bytes)
		language->read_lines(note->line_format, table, note->first_line, &ranges);

	struct code *code = hs_alloc(1, sizeof(*code) + ranges.count * sizeof(*code->ranges));
	*code = (struct code){ language, pooled(stacks, note->name), pooled(stacks, note->file),
		               note->first_line, .range_count = ranges.count };
	for (size_t i = 0; i < ranges.count; i++)
		code->ranges[i] = ranges.items[i];
	hs_vector_free(&ranges);
	return code;
}

static bool are_same(const struct code *a, const struct code *b)
{
	return a->language == b->language && a->name == b->name && a->file == b->file &&
	       a->first_line == b->first_line && a->range_count == b->range_count &&
	       memcmp(a->ranges, b->ranges, a->range_count * sizeof(*a->ranges)) == 0;
}

/* Says whether this was the last part. If one is missing, the table stays too short. */
static bool add_part(struct hs_codes *codes, const struct hs_code_note *note)
{
	struct hs_byte_buffer *table = &codes->partial_table;
	if (note->address != codes->partial_address || note->part_offset != table->count)
		table->count = 0;
	codes->partial_address = note->address;
	if (note->part_offset == table->count)
		hs_buffer_bytes(table, note->part.bytes, note->part.size);
	return note->part_offset + note->part.size >= note->table_bytes;
}

bool hs_codes_define(struct hs_codes *codes, struct hs_stacks *stacks,
                     const struct hs_code_note *note)
{
	if (!add_part(codes, note))
		return false;
	struct hs_byte_buffer *table = &codes->partial_table;
	struct code *code = code_new(
		stacks, note,
		(struct hs_text){ table->count ? (const char *)table->items : "", table->count });
	table->count = 0;

	uint64_t *place = hs_hash_map_put(&codes->by_address, note->address, NULL);
	struct code *old = (struct code *)(uintptr_t)*place;
	bool was_located = old && old->was_located;
	code->was_located = was_located && are_same(old, code);
	*place = (uintptr_t)code;
	free(old);
	return was_located && !code->was_located;
}

static uint32_t line_at(const struct code *code, uint32_t position)
{
	if (position == 0 || position == HS_POSITION_UNKNOWN)
		return position == 0 ? code->first_line : 0;

	size_t low = 0, high = code->range_count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (code->ranges[middle].end < position)
			low = middle + 1;
		else
			high = middle;
	}
	return low < code->range_count ? code->ranges[low].line : 0;
}

bool hs_codes_locate(struct hs_codes *codes, struct hs_stacks *stacks, uint64_t frame,
                     uint32_t *location)
{
	const uint64_t *place = hs_hash_map_find(&codes->by_address, hs_interpreted_code(frame));
	if (!place)
		return false;
	struct code *code = (struct code *)(uintptr_t)*place;
	code->was_located = true;
	const struct hs_frame named = {
		.function = code->name,
		.file = code->file,
		.line = line_at(code, hs_interpreted_position(frame)),
		.module = code->language ? code->language->module : NULL,
	};
	*location = hs_location_of_frames(stacks, &named, 1);
	return true;
}

void hs_codes_free(struct hs_codes *codes)
{
	hs_hash_map_free_with_values(&codes->by_address);
	hs_vector_free(&codes->partial_table);
	*codes = (struct hs_codes){ 0 };
}

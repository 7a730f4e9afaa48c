#include "decoder/symbols/packed.h"

#include "decoder/symbols/module.h"

enum {
	/* Leaves room in a block for the entries that refer to them. */
	STRINGS_MAX_BYTES = HS_BLOCK_MAX_BYTES - 2 * HS_PACKED_BLOCK_BYTES,
	HEADER_MAX_BYTES = 4 * HS_NOTE_MAX_BYTES,
	MAX_INLINED_FRAMES = 4096,
};

/* What starts each block. */
struct header {
	struct hs_text path;
	struct hs_identity identity;
	uint32_t role;
	uint32_t status;
	bool has_crc_now;
	uint32_t crc32_now;
	uint32_t quality;
	struct hs_text symbol_file;
	struct hs_text proof;
	struct hs_text advice;
	bool has_variables;
};

static void header_fields(struct hs_fields *fields, struct header *header)
{
	hs_field_text(fields, &header->path);
	hs_identity_fields(fields, &header->identity);
	hs_field_u32(fields, &header->role);
	hs_field_count(fields, &header->status, HS_MODULE_UNVERIFIED);
	hs_field_bool(fields, &header->has_crc_now);
	hs_field_u32(fields, &header->crc32_now);
	hs_field_count(fields, &header->quality, HS_SYMBOLS_LINES);
	hs_field_text(fields, &header->symbol_file);
	hs_field_text(fields, &header->proof);
	hs_field_text(fields, &header->advice);
	hs_field_bool(fields, &header->has_variables);
}

struct writer {
	struct hs_packing *packing;
	struct header header;
	struct hs_byte_buffer strings;
	struct hs_byte_buffer entries;
	struct hs_hash_map number_by_string;
	uint64_t offset;
};

static void flush(struct writer *out)
{
	hs_auto_free uint8_t *header = hs_alloc(HEADER_MAX_BYTES, 1);
	struct hs_fields fields = hs_fields_writing(header, HEADER_MAX_BYTES);
	header_fields(&fields, &out->header);

	struct hs_byte_buffer payload = { 0 };
	hs_buffer_text(&payload, header, (size_t)(fields.next - header));
	hs_buffer_text(&payload, out->strings.items, out->strings.count);
	hs_buffer_text(&payload, out->entries.items, out->entries.count);
	hs_packing_add(out->packing, HS_BLOCK_SYMBOLS, &payload);

	hs_vector_free(&out->strings);
	hs_vector_free(&out->entries);
	hs_hash_map_free(&out->number_by_string);
	out->offset = 0;
}

static void put_string(struct writer *out, const char *pooled)
{
	const uint64_t *number = hs_hash_map_find(&out->number_by_string, (uintptr_t)pooled);
	const size_t count = out->number_by_string.count;
	if (number) {
		hs_buffer_varint(&out->entries, 1 + count - *number);
	} else if (!pooled || out->strings.count + strlen(pooled) >= STRINGS_MAX_BYTES) {
		hs_buffer_varint(&out->entries, 0);
	} else {
		*hs_hash_map_put(&out->number_by_string, (uintptr_t)pooled, NULL) = count;
		hs_buffer_bytes(&out->strings, pooled, strlen(pooled) + 1);
		hs_buffer_varint(&out->entries, 1);
	}
}

/* A variable has no frames. */
static void begin_entry(struct writer *out, uint64_t offset, size_t frame_count)
{
	if (out->strings.count + out->entries.count >= HS_PACKED_BLOCK_BYTES)
		flush(out);
	hs_buffer_varint(&out->entries, offset - out->offset);
	hs_buffer_varint(&out->entries, frame_count);
	out->offset = offset;
}

static void put_place(struct writer *out, const char *name, const char *file, uint32_t line)
{
	put_string(out, name);
	put_string(out, file);
	hs_buffer_varint(&out->entries, line);
}

static bool is_writable(const struct hs_wanted_symbols *wanted, uint64_t offset)
{
	for (size_t i = 0; i < wanted->segment_count; i++) {
		const struct hs_segment *segment = &wanted->segments[i];
		if (segment->flags & PF_W && offset - segment->address < segment->size)
			return true;
	}
	return false;
}

static void put_variables(struct writer *out, struct hs_symbol_module *module,
                          const struct hs_wanted_symbols *wanted)
{
	struct hs_range_index *index =
		module->has_packed_variables && hs_symbol_module_uses_packed(module)
			? &module->packed.variables
			: &hs_symbol_module_table(module, HS_SYMBOL_VARIABLE)->by_address;
	hs_range_index_sort(index);
	const struct hs_variable *previous = NULL;
	hs_vector_for_each(range, &index->ranges) {
		const struct hs_variable *variable =
			is_writable(wanted, range->start)
				? hs_symbol_module_variable(module, range->start)
				: NULL;
		if (!variable || variable == previous)
			continue;
		begin_entry(out, variable->offset, 0);
		put_place(out, variable->name, variable->file, variable->line);
		hs_buffer_varint(&out->entries, variable->size);
		previous = variable;
	}
}

static struct header describe(struct hs_symbol_module *module,
                              const struct hs_module_verdict *verdict)
{
	return (struct header){
		.path = hs_text_of(module->recorded.path),
		.identity = module->recorded.identity,
		.role = module->recorded.role,
		.status = verdict->status,
		.has_crc_now = verdict->has_crc_now,
		.crc32_now = verdict->crc32_now,
		.quality = verdict->quality,
		.symbol_file = hs_text_of(verdict->symbol_file),
		.proof = hs_text_of(verdict->proof),
		.advice = hs_text_of(verdict->advice),
	};
}

void hs_symbol_module_pack(struct hs_symbol_module *module, const struct hs_wanted_symbols *wanted,
                           struct hs_packing *packing)
{
	const struct hs_module_verdict *verdict = hs_symbol_module_verdict(module);
	if (!verdict->packed && !module->files.is_proved && verdict->quality == HS_SYMBOLS_NONE) {
		/* Its frames will lack names, and this is when the user can still do something. */
		if (wanted->offset_count > 0)
			hs_symbol_module_resolve(module, wanted->offsets[0]);
		return;
	}

	struct writer out = { .packing = packing, .header = describe(module, verdict) };
	out.header.has_variables = wanted->segment_count > 0;
	for (size_t i = 0; i < wanted->offset_count; i++) {
		struct hs_source_frames frames =
			hs_symbol_module_resolve(module, wanted->offsets[i]);
		begin_entry(&out, wanted->offsets[i], frames.count);
		for (size_t k = 0; k < frames.count; k++)
			put_place(&out, frames.items[k].function, frames.items[k].file,
			          frames.items[k].line);
	}
	if (out.header.has_variables)
		put_variables(&out, module, wanted);
	flush(&out);
}

struct reader {
	struct hs_symbols *symbols;
	struct hs_bytes unread_strings;
	HS_VECTOR(const char *) strings;
	struct hs_fields entries;
};

static const char *take_string(struct reader *in)
{
	uint64_t code = hs_fields_take_below(&in->entries, in->strings.count + 2);
	if (code != 1)
		return code ? in->strings.items[in->strings.count + 1 - code] : NULL;
	const char *text =
		hs_string_pool_add(&in->symbols->strings, hs_bytes_string(&in->unread_strings));
	in->entries.failed |= !text;
	hs_vector_push(&in->strings, text);
	return text;
}

static struct hs_source_frame take_place(struct reader *in)
{
	struct hs_source_frame place = { .function = take_string(in) };
	place.file = take_string(in);
	place.line = (uint32_t)hs_fields_take(&in->entries);
	return place;
}

static void take_variable(struct reader *in, struct hs_symbol_module *module, uint64_t offset)
{
	struct hs_source_frame place = take_place(in);
	uint64_t size = hs_fields_take(&in->entries);
	if (in->entries.failed || !place.function || offset + size <= offset)
		return;
	struct hs_variable *variable = hs_new(struct hs_variable);
	*variable = (struct hs_variable){ place.function, place.file, place.line, offset, size };
	hs_range_index_add(&module->packed.variables, offset, offset + size, (uintptr_t)variable);
}

static void take_frames(struct reader *in, struct hs_symbol_module *module, uint64_t offset,
                        size_t count)
{
	struct hs_frame_list *frames = &in->symbols->scratch;
	for (frames->count = 0; frames->count < count;) {
		struct hs_source_frame frame = take_place(in);
		frame.inlined = frames->count + 1 < count;
		hs_vector_push(frames, frame);
	}
	/* Another trace may have brought it, and its frames may be in use. */
	if (!in->entries.failed && !hs_hash_map_find(&module->packed.frames, offset))
		*hs_hash_map_put(&module->packed.frames, offset, NULL) =
			(uintptr_t)hs_resolved_new(frames);
}

static const char *pool_text(struct hs_symbols *symbols, struct hs_text text)
{
	return text.size ? hs_string_pool_add_bytes(&symbols->strings, text.bytes, text.size)
	                 : NULL;
}

static struct hs_symbol_module *take_header(struct hs_symbols *symbols, struct hs_fields fields)
{
	struct header header = { 0 };
	header_fields(&fields, &header);
	if (fields.failed)
		return NULL;

	struct hs_symbol_module *module = hs_symbols_module(
		symbols, pool_text(symbols, header.path), &header.identity, header.role);
	module->has_packed_variables |= header.has_variables;
	module->packed_verdict = (struct hs_module_verdict){
		.status = header.status,
		.has_crc_now = header.has_crc_now,
		.crc32_now = header.crc32_now,
		.quality = header.quality,
		.packed = true,
		.symbol_file = pool_text(symbols, header.symbol_file),
		.proof = pool_text(symbols, header.proof),
		.advice = pool_text(symbols, header.advice),
	};
	return module;
}

static bool unpack_block(struct hs_symbols *symbols, const struct hs_byte_buffer *payload)
{
	struct hs_fields fields = hs_fields_reading(payload->items, payload->count);
	struct hs_symbol_module *module = take_header(symbols, hs_fields_take_nested(&fields));
	struct hs_text strings;
	hs_field_text(&fields, &strings);
	struct reader in = {
		.symbols = symbols,
		.unread_strings = { .data = (const uint8_t *)strings.bytes, .size = strings.size },
		.entries = hs_fields_take_nested(&fields),
	};
	if (!module || fields.failed)
		return false;

	for (uint64_t offset = 0; !in.entries.failed && in.entries.next != in.entries.end;) {
		offset += hs_fields_take(&in.entries);
		size_t count = hs_fields_take_below(&in.entries, MAX_INLINED_FRAMES);
		if (count > 0)
			take_frames(&in, module, offset, count);
		else
			take_variable(&in, module, offset);
	}
	hs_vector_free(&in.strings);
	return !in.entries.failed;
}

void hs_symbols_unpack(struct hs_symbols *symbols, const struct hs_packing *packing)
{
	bool intact = true;
	hs_vector_for_each(block, &packing->front) {
		if (block->kind == HS_BLOCK_SYMBOLS)
			intact &= unpack_block(symbols, &block->payload);
	}
	if (!intact)
		hs_warn(&symbols->search.options.warner,
		        "some of the names that the trace carries cannot be read\n"
		        "Their block is malformed. Pack the original trace again.");
}

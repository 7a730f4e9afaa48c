#include "decoder/replay/inheritance.h"

#include "decoder/replay/player.h"

enum record_type {
	RECORD_END,
	RECORD_MODULE,
	RECORD_STACK,
	RECORD_BLOCK,
	RECORD_POOL_BLOCK,
	RECORD_MAPPING,
	RECORD_INTERPRETED_STACK,
};

struct writer {
	struct hs_packing *packing;
	struct hs_byte_buffer payload;
	uint64_t address;
};

static void put_record(struct writer *out, const uint64_t *values, size_t count)
{
	if (out->payload.count >= HS_PACKED_BLOCK_BYTES)
		hs_packing_add(out->packing, HS_BLOCK_INHERITED, &out->payload);
	for (size_t i = 0; i < count; i++)
		hs_buffer_varint(&out->payload, values[i]);
}

#define PUT(out, ...) \
	put_record(out, (uint64_t[]){ __VA_ARGS__ }, HS_COUNT_OF(((uint64_t[]){ __VA_ARGS__ })))

static uint64_t step_to(struct writer *out, uint64_t address)
{
	uint64_t step = address - out->address;
	out->address = address;
	return hs_zigzag((int64_t)step);
}

static void put_module(struct writer *out, const struct hs_module *module)
{
	struct hs_note note = { .type = HS_NOTE_MODULE_LOAD,
		                .module = { .role = module->role,
		                            .path = hs_text_of(module->path),
		                            .identity = module->identity,
		                            .crc_errno = module->crc_errno,
		                            .segment_count = module->segment_count } };
	memcpy(note.module.segments, module->segments, sizeof(module->segments));
	uint8_t bytes[2 * HS_NOTE_MAX_BYTES];
	struct hs_fields fields = hs_fields_writing(bytes, sizeof(bytes));
	hs_note_fields(&fields, &note);
	PUT(out, RECORD_MODULE);
	hs_buffer_text(&out->payload, bytes, (size_t)(fields.next - bytes));
}

static void put_blocks(struct writer *out, const struct hs_replay *replay)
{
	const struct hs_live_block *block;
	for (size_t at = 0; (block = hs_replay_next_block(replay, &at));) {
		uint64_t step = step_to(out, block->address);
		PUT(out, RECORD_BLOCK, step, block->size, block->stack, block->function,
		    replay->process->sample_bytes ? block->dither : 0);
	}
	uint64_t pool;
	for (size_t at = 0; (block = hs_replay_next_pool_block(replay, &at, &pool));) {
		uint64_t step = step_to(out, block->address);
		PUT(out, RECORD_POOL_BLOCK, step, block->size, block->stack, pool);
	}
	for (const struct hs_mapping *mapping = hs_replay_mapping_from(replay, 0); mapping;
	     mapping = hs_replay_mapping_from(replay, mapping->address + mapping->size)) {
		uint64_t step = step_to(out, mapping->address);
		PUT(out, RECORD_MAPPING, step, mapping->size, mapping->stack, mapping->flags);
	}
}

static void put_interpreted_stack(struct writer *out, uint32_t to_parent, struct hs_frame frame)
{
	PUT(out, RECORD_INTERPRETED_STACK, to_parent, hs_frame_language(&frame)->id, frame.line);
	hs_buffer_text(&out->payload, frame.function, strlen(frame.function));
	hs_buffer_text(&out->payload, frame.file, strlen(frame.file));
}

void hs_replay_pack_inheritance(const struct hs_replay *replay, struct hs_packing *packing)
{
	struct writer out = { .packing = packing };
	hs_vector_for_each(module, &replay->modules.files)
		put_module(&out, *module);

	struct hs_stacks *stacks = replay->stacks;
	for (uint32_t stack = HS_STACK_ROOTS; stack < hs_stack_count(stacks); stack++) {
		if (hs_location_is_interpreted(stacks, hs_stack_location(stacks, stack))) {
			put_interpreted_stack(&out, stack - 1 - hs_stack_parent(stacks, stack),
			                      hs_frame_at(stacks, hs_all_frames_of(stack)));
			continue;
		}
		struct hs_location location =
			hs_location_get(stacks, hs_stack_location(stacks, stack));
		PUT(&out, RECORD_STACK, stack - 1 - hs_stack_parent(stacks, stack),
		    location.module && location.module->path
		            ? replay->modules.number_by_id.items[location.module->id]
		            : 0,
		    location.offset);
	}
	put_blocks(&out, replay);
	PUT(&out, RECORD_END, replay->ancestor_paused, replay->has_bypass_note);
	hs_packing_add(packing, HS_BLOCK_INHERITED, &out.payload);
	packing->flags |= HS_PACKED_INHERITANCE;
}

struct reader {
	struct hs_player *player;
	struct hs_fields fields;
	HS_VECTOR(struct hs_module *) modules; /* By the numbers in the blocks. */
	HS_VECTOR(uint32_t) stacks;
	uint64_t address;
	bool has_ended;
};

static void take_module(struct reader *in)
{
	struct hs_note note = { .type = HS_NOTE_MODULE_LOAD };
	struct hs_fields nested = hs_fields_take_nested(&in->fields);
	hs_note_fields(&nested, &note);
	in->fields.failed |= nested.failed;
	if (!in->fields.failed)
		hs_vector_push(&in->modules,
		               hs_modules_load(&in->player->replay.modules,
		                               in->player->replay.stacks, &note.module, 0)
		                       ->module);
}

static uint32_t take_address(struct reader *in)
{
	struct hs_location location = {
		.module = in->modules.items[hs_fields_take_below(&in->fields, in->modules.count)]
	};
	location.offset = hs_fields_take(&in->fields);
	return in->fields.failed ? HS_NO_LOCATION
	                         : hs_location_id(in->player->replay.stacks, location);
}

static uint32_t take_interpreted_frame(struct reader *in)
{
	const struct hs_language_info *language = hs_language_with_id(hs_fields_take(&in->fields));
	uint32_t line = (uint32_t)hs_fields_take(&in->fields);
	struct hs_text name, file;
	hs_field_text(&in->fields, &name);
	hs_field_text(&in->fields, &file);
	if (in->fields.failed || !language)
		return HS_NO_LOCATION;
	return hs_location_interpreted(in->player->replay.stacks, language, name, file, line);
}

static void take_stack(struct reader *in, enum record_type type)
{
	struct hs_stacks *stacks = in->player->replay.stacks;
	size_t count = in->stacks.count;
	uint32_t parent = in->stacks.items[count - 1 - hs_fields_take_below(&in->fields, count)];
	uint32_t location = type == RECORD_STACK ? take_address(in) : take_interpreted_frame(in);
	in->fields.failed |= hs_stack_depth(stacks, parent) >= HS_MAX_DEPTH;
	if (!in->fields.failed)
		hs_vector_push(&in->stacks, hs_stack_child(stacks, parent, location));
}

static void take_heap_block(struct reader *in, struct hs_live_block block)
{
	struct hs_live_table *live = &in->player->live;
	block.function = (uint8_t)hs_fields_take_below(&in->fields, 64);
	block.dither = (uint16_t)hs_fields_take(&in->fields);
	if (!live->spare_count)
		hs_live_make_room(live);
	in->fields.failed |= *hs_live_link(live, block.address) != 0;
	if (in->fields.failed)
		return;
	hs_stack_set_function(in->player->replay.stacks, block.stack, block.function);
	uint32_t id = hs_live_take_record(live);
	live->blocks.items[id] = block;
	hs_live_insert(live, id);
}

static void take_memory(struct reader *in, enum record_type type)
{
	in->address += hs_unzigzag(hs_fields_take(&in->fields));
	struct hs_call_note call = { .address = in->address, .size = hs_fields_take(&in->fields) };
	uint32_t stack = in->stacks.items[hs_fields_take_below(&in->fields, in->stacks.count)];
	if (type == RECORD_BLOCK) {
		take_heap_block(in, (struct hs_live_block){ .address = call.address,
		                                            .size = call.size,
		                                            .stack = stack,
		                                            .in_use = true });
	} else if (type == RECORD_POOL_BLOCK) {
		call.pool = hs_fields_take(&in->fields);
		hs_player_pool_allocate(in->player, &call, stack);
	} else {
		call.flags = (uint32_t)hs_fields_take(&in->fields);
		hs_player_map(in->player, &(struct hs_lane_state){ 0 }, &call, stack);
	}
}

static void take_record(struct reader *in)
{
	enum record_type type = hs_fields_take_below(&in->fields, RECORD_INTERPRETED_STACK + 1);
	if (type == RECORD_MODULE) {
		take_module(in);
	} else if (type == RECORD_STACK || type == RECORD_INTERPRETED_STACK) {
		take_stack(in, type);
	} else if (type == RECORD_END) {
		in->player->replay.ancestor_paused |= hs_fields_take(&in->fields) != 0;
		bool has_bypass_note;
		hs_field_bool(&in->fields, &has_bypass_note);
		in->player->replay.has_bypass_note |= has_bypass_note;
		in->has_ended = !in->fields.failed;
	} else {
		take_memory(in, type);
	}
}

bool hs_player_unpack_inheritance(struct hs_player *player, const struct hs_packing *packing)
{
	struct reader in = { .player = player };
	hs_vector_push(&in.modules, player->resolver.generated_code);
	for (uint32_t root = 0; root < HS_STACK_ROOTS; root++)
		hs_vector_push(&in.stacks, root);

	hs_vector_for_each(block, &packing->front) {
		if (block->kind != HS_BLOCK_INHERITED || in.fields.failed)
			continue;
		in.fields = hs_fields_reading(block->payload.items, block->payload.count);
		while (!in.has_ended && !in.fields.failed && in.fields.next != in.fields.end)
			take_record(&in);
	}
	hs_vector_free(&in.modules);
	hs_vector_free(&in.stacks);
	return in.has_ended;
}

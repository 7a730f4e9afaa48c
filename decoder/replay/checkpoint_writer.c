#include "decoder/replay/checkpoint_writer.h"

#include "decoder/base/address_sort.h"
#include "decoder/replay/checkpoint_format.h"
#include "decoder/replay/standing_notes.h"

typedef HS_VECTOR(uint32_t) numbering; /* By id. 0: not written yet. */

/* Modules, locations, stacks and threads are written when first named, so the others drop out. */
struct writer {
	const struct hs_player *player;
	struct hs_byte_buffer sections[HS_SECTION_COUNT];
	numbering modules, locations, stacks, threads;
	uint32_t module_count, location_count, stack_count, thread_count;
	HS_VECTOR(uint32_t) path;
};

static void put_numbers(struct hs_byte_buffer *out, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hs_buffer_varint(out, values[i]);
}

#define PUT(out, ...) \
	put_numbers(out, (uint64_t[]){ __VA_ARGS__ }, HS_COUNT_OF(((uint64_t[]){ __VA_ARGS__ })))

#define PUT_EACH(out, ...)                                            \
	do {                                                          \
		const uint64_t *const numbers_[] = { __VA_ARGS__ };   \
		for (size_t i_ = 0; i_ < HS_COUNT_OF(numbers_); i_++) \
			hs_buffer_varint(out, *numbers_[i_]);         \
	} while (0)

/* NULL and the empty string stay apart. */
static void put_string(struct hs_byte_buffer *out, const char *string)
{
	hs_buffer_text(out, string, string ? strlen(string) + 1 : 0);
}

static uint32_t module_number(struct writer *out, const struct hs_module *module)
{
	uint32_t *number = hs_vector_at_grown(&out->modules, module->id);
	if (*number || !module->path)
		return *number;

	const uint64_t *alias = hs_hash_map_find(&out->player->replay.stacks->alias_by_path,
	                                         (uintptr_t)module->path);
	struct hs_note note = {
		.type = HS_NOTE_MODULE_LOAD,
		.module = { .role = module->role,
		            .path = hs_text_of(module->path),
		            .identity = module->identity,
		            .crc_errno = module->crc_errno,
		            .segment_count = module->segment_count,
		            .loaded_as =
		                    hs_text_of(alias ? (const char *)(uintptr_t)*alias : NULL) },
	};
	memcpy(note.module.segments, module->segments, sizeof(module->segments));
	uint8_t bytes[3 * HS_NOTE_MAX_BYTES];
	struct hs_fields fields = hs_fields_writing(bytes, sizeof(bytes));
	hs_note_fields(&fields, &note);
	hs_buffer_text(&out->sections[HS_SECTION_MODULES], bytes, (size_t)(fields.next - bytes));
	return *number = ++out->module_count;
}

static void put_frames(struct hs_byte_buffer *out, struct hs_stacks *stacks, uint32_t location)
{
	const size_t count = hs_location_frames(stacks, location).count;
	PUT(out, count);
	for (size_t i = 0; i < count; i++) {
		const struct hs_frame frame = hs_location_frame(stacks, location, i);
		put_string(out, frame.function);
		put_string(out, frame.file);
		put_string(out, frame.module);
		PUT(out, frame.line, frame.inlined, frame.offset);
	}
}

static uint32_t location_number(struct writer *out, uint32_t location)
{
	uint32_t *number = hs_vector_at_grown(&out->locations, location);
	if (*number || location == HS_NO_LOCATION)
		return *number;

	struct hs_stacks *stacks = out->player->replay.stacks;
	const struct hs_location place = hs_location_get(stacks, location);
	if (place.module)
		PUT(&out->sections[HS_SECTION_LOCATIONS], 0, module_number(out, place.module),
		    place.offset);
	else
		put_frames(&out->sections[HS_SECTION_LOCATIONS], stacks, location);
	return *number = ++out->location_count;
}

static uint32_t stack_number(struct writer *out, uint32_t stack)
{
	const struct hs_stacks *stacks = out->player->replay.stacks;
	hs_vector_at_grown(&out->stacks, stack);
	uint32_t *numbers = out->stacks.items;
	for (; !hs_stack_is_root(stack) && !numbers[stack]; stack = hs_stack_parent(stacks, stack))
		hs_vector_push(&out->path, stack);

	uint32_t number = hs_stack_is_root(stack) ? stack : numbers[stack];
	while (out->path.count > 0) {
		stack = out->path.items[--out->path.count];
		PUT(&out->sections[HS_SECTION_STACKS], out->stack_count - 1 - number,
		    location_number(out, hs_stack_location(stacks, stack)),
		    hs_stack_function(stacks, stack));
		number = numbers[stack] = out->stack_count++;
	}
	return number;
}

static uint32_t thread_number(struct writer *out, uint32_t index)
{
	uint32_t *number = hs_vector_at_grown(&out->threads, index);
	if (*number || !index)
		return *number;
	const struct hs_thread *thread = &out->player->replay.threads.items[index];
	struct hs_byte_buffer *section = &out->sections[HS_SECTION_THREADS];
	PUT(section, thread->serial, thread->tid, thread->ended, thread->start_time_us,
	    thread->end_time_us);
	put_string(section, thread->name);
	return *number = ++out->thread_count;
}

static void put_state(struct writer *out, const struct hs_past *past)
{
	const struct hs_replay *replay = &out->player->replay;
	struct hs_byte_buffer *state = &out->sections[HS_SECTION_STATE];
	PUT(state, replay->now.event, replay->now.time_us, replay->paused, replay->inheritance,
	    replay->ancestor_paused, past->last_misuse_event, past->point_shift, past->slice_count,
	    past->slice_shift);
	PUT_EACH(state, HS_TOTALS_NUMBERS(replay->totals));
}

static void put_loads(struct writer *out)
{
	const struct hs_modules *modules = &out->player->replay.modules;
	hs_auto_free uint64_t *serials = hs_alloc(modules->loads.count, sizeof(*serials));
	const struct hs_hash_entry *entry;
	for (size_t at = 0; (entry = hs_hash_map_next(&modules->load_by_serial, &at));)
		serials[entry->value] = entry->key;

	hs_vector_for_each(load, &modules->loads) {
		if (!load->unloaded)
			PUT(&out->sections[HS_SECTION_LOADS], module_number(out, load->module),
			    serials[load - modules->loads.items], load->bias, load->start,
			    load->size, load->load_time_us);
	}
}

/* Where each field of a block goes, and the block before it there. */
struct block_writer {
	struct hs_byte_buffer *first;
	bool has_columns;
	uint64_t address;
	uint64_t time_us;
};

static void put_block(struct writer *out, struct block_writer *to,
                      const struct hs_live_block *block, bool is_latest)
{
	const uint64_t values[HS_COLUMN_COUNT] = {
		[HS_COLUMN_ADDRESS] = hs_zigzag((int64_t)(block->address - to->address)),
		[HS_COLUMN_SIZE] = block->size,
		[HS_COLUMN_STACK] = stack_number(out, block->stack),
		[HS_COLUMN_THREAD] = thread_number(out, block->thread),
		[HS_COLUMN_TIME] = hs_zigzag((int64_t)(block->time_us - to->time_us)),
		[HS_COLUMN_FUNCTION] = block->function * HS_BLOCK_FLAG_LIMIT +
		                       (block->inherited ? HS_BLOCK_IS_INHERITED : 0) +
		                       (is_latest ? HS_BLOCK_IS_LATEST : 0),
		[HS_COLUMN_DITHER] = out->player->replay.process->sample_bytes ? block->dither : 0,
	};
	for (size_t column = 0; column < HS_COLUMN_COUNT; column++)
		hs_buffer_varint(to->first + (to->has_columns ? column : 0), values[column]);
	to->address = block->address;
	to->time_us = block->time_us;
}

static void put_heap_block(struct writer *out, struct block_writer *to, uint32_t id)
{
	const struct hs_live_block *block = &out->player->live.blocks.items[id];
	put_block(out, to, block,
	          out->player->replay.threads.items[block->thread].last_block == id);
}

/* By address, a block is most often much like the one before. */
static void put_heap(struct writer *out)
{
	const struct hs_live_table *live = &out->player->live;
	HS_VECTOR(struct {
		uint64_t address;
		uint32_t id;
	})
	order = { 0 };
	for (uint32_t id = 1; id < live->blocks.count; id++) {
		if (live->blocks.items[id].in_use && !live->blocks.items[id].detached)
			hs_vector_push(&order, { live->blocks.items[id].address, id });
	}
	hs_vector_sort_by_address(&order);

	struct block_writer to = { &out->sections[HS_SECTION_FIRST_COLUMN], .has_columns = true };
	for (size_t i = 0; i < order.count; i++) {
		__builtin_prefetch(
			&live->blocks.items[order.items[HS_MIN(i + 16, order.count - 1)].id]);
		put_heap_block(out, &to, order.items[i].id);
	}
	hs_vector_free(&order);
}

static void put_lanes(struct writer *out)
{
	struct block_writer to = { .first = &out->sections[HS_SECTION_LANES] };
	hs_vector_for_each(lane, &out->player->lanes) {
		PUT(to.first, thread_number(out, lane->thread), stack_number(out, lane->free_stack),
		    lane->moved_flags, lane->detached_block != 0);
		if (lane->detached_block)
			put_heap_block(out, &to, lane->detached_block);
	}
}

static void put_pools(struct writer *out)
{
	const struct hs_pools *pools = &out->player->pools;
	struct block_writer to = { .first = &out->sections[HS_SECTION_POOLS] };
	hs_vector_for_each(entry, &pools->blocks) {
		PUT(to.first, entry->pool);
		put_block(out, &to, &entry->block, hs_pools_is_latest(pools, entry));
	}
}

static void put_mappings(struct writer *out)
{
	const struct hs_replay *replay = &out->player->replay;
	uint64_t end = 0;
	for (const struct hs_mapping *mapping; (mapping = hs_replay_mapping_from(replay, end));
	     end = mapping->address + mapping->size)
		PUT(&out->sections[HS_SECTION_MAPPINGS], mapping->address - end, mapping->size,
		    stack_number(out, mapping->stack), thread_number(out, mapping->thread),
		    mapping->time_us, mapping->event, mapping->flags, mapping->inherited,
		    mapping->is_part);
}

static void put_threads(struct writer *out)
{
	const struct hs_replay *replay = &out->player->replay;
	for (uint32_t index = 0; index < replay->threads.count; index++) {
		if (!replay->threads.items[index].ended)
			thread_number(out, index);
	}
	const struct hs_hash_entry *creator;
	for (size_t at = 0; (creator = hs_hash_map_next(&replay->creator_by_thread, &at));)
		PUT(&out->sections[HS_SECTION_CREATORS], creator->key,
		    stack_number(out, (uint32_t)creator->value));
}

static void put_site(struct writer *out, const struct hs_past_site *site, size_t slice_count)
{
	struct hs_byte_buffer *section = &out->sections[HS_SECTION_SITES];
	PUT(section, stack_number(out, site->stack));
	PUT_EACH(section, HS_SITE_NUMBERS(*site));
	const double *const variances[] = { HS_SITE_VARIANCES(*site) };
	for (size_t i = 0; i < HS_COUNT_OF(variances); i++) {
		uint64_t bits;
		memcpy(&bits, variances[i], sizeof(bits));
		PUT(section, bits);
	}

	PUT(section, site->floors != NULL);
	for (size_t i = 0; site->floors && i < slice_count; i++)
		PUT(section, hs_zigzag((int64_t)(site->floors[i] - (i ? site->floors[i - 1] : 0))));
}

static void put_past(struct writer *out, const struct hs_past *past)
{
	for (enum hs_past_kind kind = 0; kind < HS_PAST_KINDS; kind++) {
		PUT_EACH(&out->sections[HS_SECTION_SITES], HS_SITES_NUMBERS(past->sites[kind]));
		PUT(&out->sections[HS_SECTION_SITES], past->sites[kind].list.count);
		hs_vector_for_each(site, &past->sites[kind].list)
			put_site(out, site, past->slice_count);
	}
	hs_vector_for_each(point, &past->points)
		PUT_EACH(&out->sections[HS_SECTION_POINTS], HS_POINT_NUMBERS(*point));
	put_string(&out->sections[HS_SECTION_MARKS], past->last_mark);
	hs_vector_for_each(mark, &past->marks)
		put_string(&out->sections[HS_SECTION_MARKS], *mark);
}

struct hs_byte_buffer hs_replay_write_checkpoint(const struct hs_replay *replay,
                                                 struct hs_past *past)
{
	struct writer out = { hs_player_of(replay), .stack_count = HS_STACK_ROOTS };
	hs_past_settle(past, replay);
	put_state(&out, past);
	put_loads(&out);
	put_threads(&out);
	/* The sites come first, so that stacks keep their order, by which equal ones are ranked. */
	put_past(&out, past);
	put_lanes(&out);
	put_heap(&out);
	put_pools(&out);
	put_mappings(&out);
	hs_standing_notes_write(out.player->options.notes, &out.sections[HS_SECTION_NOTES],
	                        &out.sections[HS_SECTION_SURVEY]);

	struct hs_byte_buffer part = { 0 };
	for (size_t i = 0; i < HS_SECTION_COUNT; i++) {
		hs_buffer_text(&part, out.sections[i].items, out.sections[i].count);
		hs_vector_free(&out.sections[i]);
	}
	hs_vector_free(&out.modules);
	hs_vector_free(&out.locations);
	hs_vector_free(&out.stacks);
	hs_vector_free(&out.threads);
	hs_vector_free(&out.path);
	return part;
}

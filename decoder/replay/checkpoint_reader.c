#include "decoder/replay/checkpoint_reader.h"

#include "decoder/replay/checkpoint_format.h"
#include "decoder/replay/standing_notes.h"
#include "decoder/trace/checkpoint.h"

#define MOST_COUNTER ((uint64_t)1 << 62)

enum {
	MOST_SHIFT = 48, /* Of a point's or a slice's length. */
};

struct reader {
	struct hs_player *player;
	struct hs_fields sections[HS_SECTION_COUNT];
	HS_VECTOR(struct hs_module_note) module_notes;
	/* These three are by the checkpoint's numbers. */
	HS_VECTOR(struct hs_module *) modules;
	HS_VECTOR(uint32_t) locations;
	HS_VECTOR(uint32_t) stacks;
};

#define TAKE_EACH(in, ...)                                            \
	do {                                                          \
		uint64_t *const numbers_[] = { __VA_ARGS__ };         \
		for (size_t i_ = 0; i_ < HS_COUNT_OF(numbers_); i_++) \
			*numbers_[i_] = hs_fields_take(in);           \
	} while (0)

static bool has_more(const struct hs_fields *in)
{
	return !in->failed && in->next != in->end;
}

/* It points into the part. */
static const char *take_string(struct hs_fields *in)
{
	struct hs_text text;
	hs_field_text(in, &text);
	in->failed |= text.size && text.bytes[text.size - 1];
	return text.size && !in->failed ? text.bytes : NULL;
}

static uint32_t take_stack(const struct reader *reader, struct hs_fields *in)
{
	return reader->stacks.items[hs_fields_take_below(in, reader->stacks.count)];
}

static uint32_t take_thread(const struct reader *reader, struct hs_fields *in)
{
	return (uint32_t)hs_fields_take_below(in, reader->player->replay.threads.count);
}

static void take_state(struct reader *reader, struct hs_fields *in)
{
	struct hs_replay *replay = &reader->player->replay;
	struct hs_past *past = &reader->player->past;
	replay->now.event = hs_fields_take_below(in, MOST_COUNTER);
	replay->now.time_us = hs_fields_take_below(in, (uint64_t)1 << MOST_SHIFT);
	replay->paused = hs_fields_take(in);
	replay->inheritance = hs_fields_take_below(in, HS_INHERITS_UNKNOWN + 1);
	replay->ancestor_paused = hs_fields_take(in);
	past->last_misuse_event = hs_fields_take(in);
	past->point_shift = (uint32_t)hs_fields_take_below(in, MOST_SHIFT);
	past->slice_count = (uint32_t)hs_fields_take_below(in, HS_PAST_SLICES);
	past->slice_shift = (uint32_t)hs_fields_take_below(in, MOST_SHIFT);
	TAKE_EACH(in, HS_TOTALS_NUMBERS(replay->totals));
	in->failed |= replay->totals.heap.peak.event > replay->now.event ||
	              replay->totals.heap.peak.time_us > replay->now.time_us;
}

/* A module that is no longer loaded is a file of the process all the same. */
static void take_modules(struct reader *reader, struct hs_fields *in)
{
	struct hs_replay *replay = &reader->player->replay;
	hs_vector_push(&reader->modules, reader->player->resolver.generated_code);
	while (has_more(in)) {
		struct hs_note note = { .type = HS_NOTE_MODULE_LOAD };
		struct hs_fields nested = hs_fields_take_nested(in);
		hs_note_fields(&nested, &note);
		in->failed |= nested.failed;
		if (in->failed)
			break;
		hs_vector_push(&reader->module_notes, note.module);
		hs_vector_push(
			&reader->modules,
			hs_modules_load(&replay->modules, replay->stacks, &note.module, 0)->module);
		hs_modules_forget_loads(&replay->modules);
	}
}

static void take_loads(struct reader *reader, struct hs_fields *in)
{
	struct hs_replay *replay = &reader->player->replay;
	while (has_more(in)) {
		size_t number = hs_fields_take_below(in, reader->modules.count);
		if (!number) {
			in->failed = true;
			return;
		}
		struct hs_module_note note = reader->module_notes.items[number - 1];
		uint64_t time_us;
		note.serial = (uint32_t)hs_fields_take(in);
		TAKE_EACH(in, &note.bias, &note.start, &note.size, &time_us);
		in->failed |= hs_modules_overlap(&replay->modules, &note) != NULL;
		if (!in->failed)
			hs_modules_load(&replay->modules, replay->stacks, &note, time_us);
	}
}

static uint32_t take_frames(struct hs_stacks *stacks, struct hs_fields *in, size_t count)
{
	hs_auto_free struct hs_frame *frames = hs_alloc(count, sizeof(*frames));
	for (struct hs_frame *frame = frames; frame < frames + count; frame++) {
		frame->function = take_string(in);
		frame->file = take_string(in);
		frame->module = take_string(in);
		frame->line = (uint32_t)hs_fields_take(in);
		frame->inlined = hs_fields_take(in);
		frame->offset = hs_fields_take(in);
	}
	return hs_location_of_frames(stacks, frames, count);
}

static void take_locations(struct reader *reader, struct hs_fields *in)
{
	struct hs_stacks *stacks = reader->player->replay.stacks;
	hs_vector_push(&reader->locations, HS_NO_LOCATION);
	while (has_more(in)) {
		size_t frame_count = hs_fields_take_below(in, HS_MAX_DEPTH);
		if (frame_count) {
			hs_vector_push(&reader->locations, take_frames(stacks, in, frame_count));
			continue;
		}
		struct hs_location place;
		place.module =
			reader->modules.items[hs_fields_take_below(in, reader->modules.count)];
		place.offset = hs_fields_take(in);
		hs_vector_push(&reader->locations, hs_location_id(stacks, place));
	}
}

static void take_stacks(struct reader *reader, struct hs_fields *in)
{
	struct hs_stacks *stacks = reader->player->replay.stacks;
	for (uint32_t root = 0; root < HS_STACK_ROOTS; root++)
		hs_vector_push(&reader->stacks, root);
	while (has_more(in)) {
		const size_t count = reader->stacks.count;
		uint32_t parent = reader->stacks.items[count - 1 - hs_fields_take_below(in, count)];
		size_t location = hs_fields_take_below(in, reader->locations.count);
		enum hs_function function = hs_fields_take_below(in, HS_FN_LIMIT + 1);
		in->failed |= hs_stack_depth(stacks, parent) >= HS_MAX_DEPTH;
		if (in->failed)
			return;
		uint32_t stack = hs_stack_child(stacks, parent, reader->locations.items[location]);
		if (function != HS_FN_LIMIT)
			hs_stack_set_function(stacks, stack, function);
		hs_vector_push(&reader->stacks, stack);
	}
}

static void take_threads(struct reader *reader, struct hs_fields *in)
{
	hs_thread_list *threads = &reader->player->replay.threads;
	while (has_more(in)) {
		struct hs_thread thread = { .serial = (uint32_t)hs_fields_take(in) };
		thread.tid = (uint32_t)hs_fields_take(in);
		thread.ended = hs_fields_take(in);
		TAKE_EACH(in, &thread.start_time_us, &thread.end_time_us);
		const char *name = take_string(in);
		snprintf(thread.name, sizeof(thread.name), "%s", name ? name : "");
		*hs_hash_map_put(&reader->player->thread_by_serial, thread.serial, NULL) =
			threads->count;
		hs_vector_push(threads, thread);
	}
}

static void take_creators(struct reader *reader, struct hs_fields *in)
{
	while (has_more(in)) {
		uint64_t key = hs_fields_take(in);
		uint32_t stack = take_stack(reader, in);
		*hs_hash_map_put(&reader->player->replay.creator_by_thread, key, NULL) = stack;
	}
}

/* Where each field of a block comes from, and the block that was last read there. */
struct block_reader {
	struct hs_fields *first;
	bool has_columns;
	struct hs_live_block block;
	bool is_latest;
};

static struct hs_fields *column(const struct block_reader *from, enum hs_block_column which)
{
	return from->first + (from->has_columns ? which : 0);
}

static void take_block(const struct reader *reader, struct block_reader *from)
{
	struct hs_live_block *block = &from->block;
	block->address += hs_unzigzag(hs_fields_take(column(from, HS_COLUMN_ADDRESS)));
	block->size = hs_fields_take(column(from, HS_COLUMN_SIZE));
	block->stack = take_stack(reader, column(from, HS_COLUMN_STACK));
	block->thread = take_thread(reader, column(from, HS_COLUMN_THREAD));
	block->time_us += hs_unzigzag(hs_fields_take(column(from, HS_COLUMN_TIME)));
	uint64_t code = hs_fields_take_below(column(from, HS_COLUMN_FUNCTION),
	                                     (uint64_t)HS_FN_LIMIT * HS_BLOCK_FLAG_LIMIT);
	block->dither = (uint16_t)hs_fields_take(column(from, HS_COLUMN_DITHER));

	block->function = (uint8_t)(code / HS_BLOCK_FLAG_LIMIT);
	block->inherited = code & HS_BLOCK_IS_INHERITED;
	block->in_use = true;
	from->is_latest = code & HS_BLOCK_IS_LATEST;
	from->first->failed |= block->time_us > reader->player->replay.now.time_us;
}

static bool is_unwanted(const struct reader *reader, bool is_inherited)
{
	return is_inherited && reader->player->options.skips_ancestors;
}

/* Returns its id, or 0 if it is not wanted. One that is not detached goes into its bucket. */
static uint32_t take_heap_block(struct reader *reader, struct block_reader *from, bool is_detached)
{
	struct hs_live_table *live = &reader->player->live;
	take_block(reader, from);
	if (is_unwanted(reader, from->block.inherited)) {
		struct hs_replay *replay = &reader->player->replay;
		const struct hs_weight weight = hs_replay_weight(replay, &from->block);
		replay->totals.inherited.live.blocks -= weight.blocks;
		replay->totals.inherited.live.bytes -= weight.bytes;
		return 0;
	}
	if (!live->spare_count)
		hs_live_make_room(live);
	uint32_t id = hs_live_take_record(live);
	live->blocks.items[id] = from->block;
	live->blocks.items[id].detached = is_detached;
	if (from->is_latest)
		reader->player->replay.threads.items[from->block.thread].last_block = id;
	if (!is_detached) {
		from->first->failed |= *hs_live_link(live, from->block.address) != 0;
		hs_live_insert(live, id);
	}
	return id;
}

static void take_heap(struct reader *reader, struct hs_fields *in)
{
	for (struct block_reader from = { in, .has_columns = true }; has_more(in);)
		take_heap_block(reader, &from, false);
}

static void take_lanes(struct reader *reader, struct hs_fields *in)
{
	for (struct block_reader from = { .first = in }; has_more(in);) {
		struct hs_lane_state lane = { .thread = take_thread(reader, in) };
		lane.free_stack = take_stack(reader, in);
		lane.moved_flags = (uint32_t)hs_fields_take(in);
		lane.detached_block = hs_fields_take(in) ? take_heap_block(reader, &from, true) : 0;
		hs_vector_push(&reader->player->lanes, lane);
	}
}

static void take_pools(struct reader *reader, struct hs_fields *in)
{
	for (struct block_reader from = { .first = in }; has_more(in);) {
		uint64_t pool = hs_fields_take(in);
		take_block(reader, &from);
		if (is_unwanted(reader, from.block.inherited))
			continue;
		in->failed |=
			!hs_pools_add(&reader->player->pools,
		                      (struct hs_pool_block){ from.block, pool }, from.is_latest);
	}
}

static void take_mappings(struct reader *reader, struct hs_fields *in)
{
	for (uint64_t end = 0; has_more(in);) {
		struct hs_mapping mapping;
		mapping.address = end + hs_fields_take_below(in, UINT64_MAX - end);
		mapping.size = hs_fields_take(in);
		mapping.stack = take_stack(reader, in);
		mapping.thread = take_thread(reader, in);
		TAKE_EACH(in, &mapping.time_us, &mapping.event);
		mapping.flags = (uint32_t)hs_fields_take(in);
		mapping.inherited = hs_fields_take(in);
		mapping.is_part = hs_fields_take(in);
		in->failed |= __builtin_add_overflow(mapping.address, mapping.size, &end);
		if (is_unwanted(reader, mapping.inherited))
			hs_totals_count_mapping(&reader->player->replay.totals, &mapping,
			                        -mapping.size);
		else if (!in->failed)
			hs_player_add_mapping(reader->player, &mapping);
	}
}

static void take_site(struct reader *reader, struct hs_fields *in, struct hs_past_sites *sites)
{
	struct hs_past_site *site = hs_past_site_of(sites, take_stack(reader, in));
	site->saved_for_peak = sites->peak.event;
	TAKE_EACH(in, HS_SITE_NUMBERS(*site));
	double *const variances[] = { HS_SITE_VARIANCES(*site) };
	for (size_t i = 0; i < HS_COUNT_OF(variances); i++) {
		uint64_t bits = hs_fields_take(in);
		memcpy(variances[i], &bits, sizeof(bits));
	}

	if (!hs_fields_take(in))
		return;
	free(site->floors);
	site->floors = hs_alloc(HS_PAST_SLICES, sizeof(*site->floors));
	for (size_t i = 0; i < reader->player->past.slice_count; i++)
		site->floors[i] = (i ? site->floors[i - 1] : 0) + hs_unzigzag(hs_fields_take(in));
}

static void take_sites(struct reader *reader, struct hs_fields *in)
{
	const struct hs_instant now = reader->player->replay.now;
	for (enum hs_past_kind kind = 0; kind < HS_PAST_KINDS; kind++) {
		struct hs_past_sites *sites = &reader->player->past.sites[kind];
		TAKE_EACH(in, HS_SITES_NUMBERS(*sites));
		in->failed |= sites->peak.event > now.event || sites->peak.time_us > now.time_us;
		for (uint64_t count = hs_fields_take(in); count > 0 && !in->failed; count--)
			take_site(reader, in, sites);
	}
}

static void take_points(struct reader *reader, struct hs_fields *in)
{
	struct hs_past *past = &reader->player->past;
	const struct hs_instant now = reader->player->replay.now;
	for (uint64_t event = 0; has_more(in);) {
		struct hs_past_point point;
		TAKE_EACH(in, HS_POINT_NUMBERS(point));
		in->failed |= past->points.count == HS_PAST_POINTS || point.event < event ||
		              point.event > now.event ||
		              past->points.count > now.time_us >> past->point_shift;
		event = point.event;
		hs_vector_push(&past->points, point);
	}
}

static void take_marks(struct reader *reader, struct hs_fields *in)
{
	struct hs_past *past = &reader->player->past;
	const char *name = take_string(in);
	past->last_mark = name ? hs_strdup(name) : NULL;
	while (has_more(in) && past->marks.count < HS_PAST_MOST_MARKS && (name = take_string(in)))
		hs_vector_push(&past->marks, hs_strdup(name));
}

static void keep_notes(struct hs_byte_buffer *notes, const struct hs_fields *in)
{
	notes->count = 0;
	hs_buffer_bytes(notes, in->next, (size_t)(in->end - in->next));
}

static void take_notes(struct reader *reader, struct hs_fields *in)
{
	keep_notes(&reader->player->resumed_notes, in);
}

static void take_survey(struct reader *reader, struct hs_fields *in)
{
	keep_notes(&reader->player->resumed_survey, in);
}

/* Later events subtract from the totals what they take out of the tables. */
static bool do_totals_match(const struct hs_replay *replay)
{
	const struct hs_totals *totals = &replay->totals;
	uint64_t own_bytes = 0, inherited_bytes = 0, mapped_bytes = 0;
	hs_vector_for_each(block, &hs_player_of(replay)->live.blocks) {
		if (block->in_use)
			*(block->inherited ? &inherited_bytes : &own_bytes) +=
				hs_replay_weight(replay, block).bytes;
	}
	for (const struct hs_mapping *mapping = hs_replay_mapping_from(replay, 0); mapping;
	     mapping = hs_replay_mapping_from(replay, mapping->address + mapping->size))
		mapped_bytes += mapping->size;
	return own_bytes == totals->heap.live_bytes &&
	       inherited_bytes == totals->inherited.live.bytes &&
	       mapped_bytes == totals->mapped.all.bytes + totals->mapped.allocator.bytes +
	                               totals->inherited.mapped_bytes;
}

static bool take_sections(struct reader *reader, const struct hs_byte_buffer *part)
{
	static void (*const takers[])(struct reader *, struct hs_fields *) = {
		[HS_SECTION_STATE] = take_state,       [HS_SECTION_MODULES] = take_modules,
		[HS_SECTION_LOADS] = take_loads,       [HS_SECTION_LOCATIONS] = take_locations,
		[HS_SECTION_STACKS] = take_stacks,     [HS_SECTION_THREADS] = take_threads,
		[HS_SECTION_CREATORS] = take_creators, [HS_SECTION_LANES] = take_lanes,
		[HS_SECTION_POOLS] = take_pools,       [HS_SECTION_MAPPINGS] = take_mappings,
		[HS_SECTION_NOTES] = take_notes,       [HS_SECTION_SURVEY] = take_survey,
		[HS_SECTION_SITES] = take_sites,       [HS_SECTION_POINTS] = take_points,
		[HS_SECTION_MARKS] = take_marks,       [HS_SECTION_FIRST_COLUMN] = take_heap,
	};
	struct hs_fields whole = hs_fields_reading(part->items, part->count);
	for (size_t i = 0; i < HS_SECTION_COUNT; i++)
		reader->sections[i] = hs_fields_take_nested(&whole);
	for (size_t i = 0; i < HS_SECTION_COUNT && !whole.failed; i++) {
		if (i < HS_COUNT_OF(takers))
			takers[i](reader, &reader->sections[i]);
		whole.failed |= reader->sections[i].failed;
	}
	return !whole.failed && do_totals_match(&reader->player->replay);
}

bool hs_player_resume(struct hs_player *player, struct hs_trace *trace,
                      const struct hs_byte_buffer *part)
{
	struct reader reader = { .player = player };
	hs_player_drop_heap(player);
	hs_player_start_process(player, trace);
	bool is_whole = take_sections(&reader, part);
	hs_vector_free(&reader.module_notes);
	hs_vector_free(&reader.modules);
	hs_vector_free(&reader.locations);
	hs_vector_free(&reader.stacks);

	if (is_whole) {
		const struct hs_checkpoint_label *oldest = hs_trace_oldest_start(trace);
		player->replay.past = &player->past;
		player->must_announce = true;
		if (player->options.skips_ancestors)
			player->replay.inheritance = HS_INHERITS_NOTHING;
		player->replay.dropped.last =
			oldest ? (struct hs_instant){ oldest->event, oldest->time_us }
			       : player->replay.now;
		/* A later start is chosen only if no such call lies between it and the oldest. */
		player->replay.dropped.has_misuse = player->past.last_misuse_event != 0;
	} else {
		hs_player_drop_heap(player);
		hs_player_start_process(player, trace);
		hs_trace_refuse_checkpoint(trace);
	}
	return is_whole;
}

static void play_notes(struct hs_player *player, struct hs_byte_buffer *notes)
{
	for (struct hs_fields in = hs_fields_reading(notes->items, notes->count); has_more(&in);) {
		uint64_t type = hs_fields_take(&in);
		const struct hs_fields fields = hs_fields_take_nested(&in);
		if (!in.failed && hs_note_may_stand(type) &&
		    hs_batch_set_note(&player->batch, type, fields.next,
		                      (size_t)(fields.end - fields.next)))
			hs_player_note(player, &(struct hs_lane_state){ 0 },
			               &(struct hs_event){ .kind = HS_EVENT_NOTE });
	}
	hs_vector_free(notes);
}

static void announce_memory(struct hs_player *player)
{
	struct hs_replay *replay = &player->replay;
	for (const struct hs_mapping *mapping = hs_replay_mapping_from(replay, 0); mapping;
	     mapping = hs_replay_mapping_from(replay, mapping->address + mapping->size)) {
		replay->thread = mapping->thread;
		if (!mapping->inherited)
			HS_TELL(player, map, mapping);
	}
	hs_vector_for_each(block, &player->live.blocks) {
		if (!block->in_use || block->inherited)
			continue;
		replay->thread = block->thread;
		HS_TELL(player, allocate, block);
	}
	hs_vector_for_each(entry, &player->pools.blocks) {
		replay->thread = entry->block.thread;
		if (!entry->block.inherited)
			HS_TELL(player, pool_allocate, entry->pool, &entry->block);
	}
	replay->thread = 0;
}

void hs_player_announce(struct hs_player *player)
{
	struct hs_replay *replay = &player->replay;
	player->must_announce = false;
	replay->is_announcing = true;
	for (size_t i = 1; i < replay->threads.count; i++)
		HS_TELL(player, thread, &replay->threads.items[i]);
	hs_vector_for_each(load, &replay->modules.loads)
		HS_TELL(player, module_load, load);
	play_notes(player, &player->resumed_notes);
	announce_memory(player);
	/* A survey comes last, as it overrules what new blocks suggest of their pages. */
	play_notes(player, &player->resumed_survey);
	HS_TELL(player, past, &player->past);
	replay->is_announcing = false;
}

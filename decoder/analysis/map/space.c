#include "decoder/analysis/map/space.h"
#include "decoder/analysis/map/state.h"
#include "decoder/replay/sampling.h"

enum {
	MOST_TOUCHED_BYTES = 1 << 20,
	/* Four times what the kernel allows by default. */
	MOST_SURVEYED_AREAS = 1 << 18,
	/* 8 TiB in pages of 4 KiB. */
	MOST_WINDOWS = 1 << 22,
};

/* NULL beyond the limit on their number. */
static struct hs_window *window_at(struct hs_space *space, uint64_t index)
{
	const uint64_t *known = hs_hash_map_find(&space->window_by_index, index);
	if (known)
		return &space->windows.items[*known];
	if (space->windows.count == MOST_WINDOWS ||
	    index >= (HS_ADDRESS_LIMIT >> space->page_shift) / HS_WINDOW_PAGES)
		return NULL;

	*hs_hash_map_put(&space->window_by_index, index, NULL) = space->windows.count;
	hs_vector_push(&space->windows, { .surveyed.index = index });
	return &space->windows.items[space->windows.count - 1];
}

static void touch_page(struct hs_space *space, uint64_t page)
{
	struct hs_window *window = window_at(space, page / HS_WINDOW_PAGES);
	if (!window)
		return;
	if (!window->is_listed_as_touched) {
		window->is_listed_as_touched = true;
		hs_vector_push(&space->touched_windows, (uint32_t)(window - space->windows.items));
		hs_hash_map_put(&space->used_windows, window->surveyed.index, NULL);
	}

	size_t word = page / 64 % HS_WINDOW_WORDS;
	uint64_t bit = (uint64_t)1 << page % 64;
	if (!((window->touched[word] | window->surveyed.bits[word]) & bit))
		space->moved_bytes += hs_space_page_bytes(space);
	window->touched[word] |= bit;
}

static uint64_t *recent_slot(struct hs_space *space, uint64_t page)
{
	return &space->last_touched_pages[page % HS_COUNT_OF(space->last_touched_pages)];
}

static __attribute__((noinline)) void add_block(struct hs_space *space,
                                                const struct hs_live_block *block)
{
	uint64_t address = block->address, size = block->size;
	if (address >= HS_ADDRESS_LIMIT)
		return;
	struct hs_map_area mapping;
	bool is_alone = hs_space_maps_alone(space, address, size, &mapping);
	if (!is_alone)
		hs_space_place_block(space, block);

	if (is_alone || size > MOST_TOUCHED_BYTES) {
		*hs_hash_map_put(&space->new_big_sizes, address, NULL) = size;
		space->moved_bytes += HS_MIN(size, HS_ADDRESS_LIMIT);
		return;
	}
	uint64_t last = (address + HS_MAX(size, 1) - 1) >> space->page_shift;
	for (uint64_t page = address >> space->page_shift; page <= last; page++) {
		touch_page(space, page);
		*recent_slot(space, page) = page;
	}
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_space *space = context;
	uint64_t page = block->address >> space->page_shift;
	if (*recent_slot(space, page) != page ||
	    (block->address + block->size) >> space->page_shift != page)
		add_block(space, block);
	if (hs_unlikely(block->size >= HS_GLIBC_MMAP_THRESHOLD) &&
	    !hs_space_maps_alone(space, block->address, block->size, &(struct hs_map_area){ 0 })) {
		struct hs_gauge *big = &space->big_in_heaps;
		big->bytes += hs_replay_weight(replay, block).bytes;
		big->peak_bytes = HS_MAX(big->peak_bytes, big->bytes);
	}
}

static void release(struct hs_space *space, struct hs_map_area area, bool was_surveyed)
{
	area.kind = HS_AREA_UNMAPPED;
	space->moved_bytes += area.end - area.start;
	if (was_surveyed && space->survey_event)
		hs_vector_push(&space->released, area);
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct hs_space *space = context;
	const struct hs_live_block *block = freed->block;
	struct hs_map_area mapping;
	bool is_alone = hs_space_maps_alone(space, block->address, block->size, &mapping);
	if (hs_unlikely(block->size >= HS_GLIBC_MMAP_THRESHOLD) && !is_alone)
		space->big_in_heaps.bytes -=
			HS_MIN(space->big_in_heaps.bytes, hs_replay_weight(replay, block).bytes);
	if (hs_likely(!is_alone && block->size <= MOST_TOUCHED_BYTES))
		return;

	bool is_new = hs_hash_map_remove(&space->new_big_sizes, block->address);
	if (is_alone)
		release(space, mapping, !is_new);
}

static void on_map(void *context, struct hs_replay *replay, const struct hs_mapping *mapping)
{
	(void)replay;
	struct hs_space *space = context;
	if (!(mapping->flags & (HS_MAP_ALLOCATOR | HS_MAP_RESERVED | HS_MAP_FILE)))
		space->moved_bytes += HS_MIN(mapping->size, HS_ADDRESS_LIMIT);
}

static void on_unmap(void *context, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	(void)replay;
	struct hs_space *space = context;
	const struct hs_mapping *piece = &unmap->piece;
	release(space, hs_space_pages_of(space, piece->address, piece->size, HS_AREA_UNMAPPED),
	        piece->event < space->survey_event);
}

static void on_memory(void *context, struct hs_replay *replay, const struct hs_memory_note *sample)
{
	struct hs_space *space = context;
	if (!space->has_sample)
		space->first_sample = *sample;
	space->has_sample = true;
	space->sample_time_us = replay->now.time_us;
	space->moved_bytes = 0;
}

static void apply(hs_area_list *list, hs_area_list *changes)
{
	if (!changes->count)
		return;
	hs_areas_settle(changes);
	hs_areas_overlay(list, changes);
	changes->count = 0;

	size_t kept = 0;
	hs_vector_for_each(area, list) {
		if (area->kind != HS_AREA_UNMAPPED)
			list->items[kept++] = *area;
	}
	list->count = kept;
}

static void apply_pending(struct hs_space *space)
{
	apply(&space->surveyed, &space->pending_gone);
	apply(&space->surveyed, &space->pending_new);
	apply(&space->tracer, &space->pending_tracer);
}

static void take_areas(struct hs_space *space, struct hs_fields entries)
{
	static const enum hs_area_kind kinds[] = {
		[HS_KERNEL_AREA_GONE] = HS_AREA_UNMAPPED,
		[HS_KERNEL_AREA_NO_ACCESS] = HS_AREA_NO_ACCESS,
		[HS_KERNEL_AREA_ANONYMOUS] = HS_AREA_ANONYMOUS,
		[HS_KERNEL_AREA_FILE] = HS_AREA_MODULE,
		[HS_KERNEL_AREA_STACK] = HS_AREA_STACK,
		[HS_KERNEL_AREA_TRACER] = HS_AREA_TRACER,
		[HS_KERNEL_AREA_TRACER_HEAP] = HS_AREA_TRACER,
	};
	uint64_t most_pages = HS_ADDRESS_LIMIT >> space->page_shift;

	for (uint64_t place = 0; entries.next < entries.end;) {
		struct hs_kernel_area area;
		hs_kernel_area_fields(&entries, &place, &area);
		if (entries.failed || area.first_page >= most_pages || area.pages >= most_pages)
			return;

		hs_area_list *list = area.kind == HS_KERNEL_AREA_GONE ? &space->pending_gone
		                     : area.kind == HS_KERNEL_AREA_TRACER_HEAP
		                             ? &space->pending_tracer
		                             : &space->pending_new;
		enum hs_area_kind kind =
			area.kind < HS_COUNT_OF(kinds) ? kinds[area.kind] : HS_AREA_ANONYMOUS;
		/* A survey tells first of what is gone, so this is the next: one was given up. */
		if (area.kind == HS_KERNEL_AREA_GONE && space->pending_new.count)
			apply_pending(space);
		if (list->count + space->surveyed.count < 2 * (size_t)MOST_SURVEYED_AREAS)
			hs_vector_push(
				list, hs_space_pages_of(space, area.first_page << space->page_shift,
			                                area.pages << space->page_shift, kind));
	}
}

static void take_windows(struct hs_space *space, struct hs_fields entries)
{
	for (uint64_t place = 0; entries.next < entries.end;) {
		struct hs_page_window told;
		hs_page_window_fields(&entries, &place, &told);
		struct hs_window *window = entries.failed ? NULL : window_at(space, told.index);
		if (!window)
			return;
		window->surveyed = told;
	}
}

static void forget_touches(struct hs_space *space)
{
	hs_vector_for_each(index, &space->touched_windows) {
		struct hs_window *window = &space->windows.items[*index];
		memset(window->touched, 0, sizeof(window->touched));
		window->is_listed_as_touched = false;
	}
	space->touched_windows.count = 0;
	hs_hash_map_free(&space->new_big_sizes);
}

static void end_survey(struct hs_space *space, bool has_pages)
{
	apply_pending(space);
	if (space->is_glibc)
		hs_space_measure_arenas(space);
	space->survey_event = space->replay->now.event;
	space->released.count = 0;
	space->has_pages = has_pages;
	if (has_pages)
		forget_touches(space);
}

/* A forked child's first BREAK note must come before its blocks can be placed. */
static void add_inherited(struct hs_space *space)
{
	const struct hs_live_block *block;
	space->has_added_inherited = true;
	for (size_t at = 0; (block = hs_replay_next_block(space->replay, &at));)
		add_block(space, block);
}

static void on_note(void *context, struct hs_replay *replay, uint32_t type, const void *bytes,
                    size_t size)
{
	(void)replay;
	struct hs_space *space = context;
	struct hs_note note = { .type = type };
	struct hs_fields fields = hs_fields_reading(bytes, size);
	hs_note_fields(&fields, &note);
	if (fields.failed)
		return;

	if (type == HS_NOTE_BREAK) {
		space->main_heap =
			hs_space_pages_of(space, note.program_break.start, note.program_break.size,
		                          space->is_glibc ? HS_AREA_MAIN_HEAP : HS_AREA_ALLOCATOR);
		if (!space->has_added_inherited)
			add_inherited(space);
	} else if (type == HS_NOTE_AREAS) {
		take_areas(space, hs_fields_reading(note.entries.bytes, note.entries.size));
	} else if (type == HS_NOTE_RESIDENT) {
		take_windows(space, hs_fields_reading(note.entries.bytes, note.entries.size));
	} else if (type == HS_NOTE_SURVEYED) {
		end_survey(space, note.has_pages);
	}
	/* The heaps may have shrunk, so the next block on any page has to be placed anew. */
	memset(space->last_touched_pages, 0xff, sizeof(space->last_touched_pages));
}

static bool is_glibc(struct hs_text allocator)
{
	hs_auto_free char *path =
		hs_format("%.*s", (int)allocator.size, allocator.size ? allocator.bytes : "");
	const char *name = basename(path);
	return strncmp(name, "libc.so", 7) == 0 || strncmp(name, "libc-2", 6) == 0;
}

struct hs_space *hs_space_listen(struct hs_replay *replay)
{
	uint32_t page_bytes = replay->process->page_bytes;
	bool is_sound =
		page_bytes >= 4096 && page_bytes <= 65536 && !(page_bytes & (page_bytes - 1));

	struct hs_space *space = hs_new(struct hs_space);
	space->replay = replay;
	space->page_shift = (unsigned)__builtin_ctz(is_sound ? page_bytes : 4096);
	space->is_glibc = is_glibc(replay->process->allocator);
	memset(space->last_touched_pages, 0xff, sizeof(space->last_touched_pages));

	hs_replay_listen(replay, (struct hs_listener){ .context = space,
	                                               .hears_inherited = true,
	                                               .allocate = on_allocate,
	                                               .free = on_free,
	                                               .map = on_map,
	                                               .unmap = on_unmap,
	                                               .memory = on_memory,
	                                               .other_note = on_note });
	return space;
}

void hs_space_free(struct hs_space *space)
{
	if (!space)
		return;
	hs_area_list *lists[] = { &space->surveyed,    &space->tracer,         &space->pending_gone,
		                  &space->pending_new, &space->pending_tracer, &space->released };
	for (size_t i = 0; i < HS_COUNT_OF(lists); i++)
		hs_areas_free(lists[i]);
	hs_vector_free(&space->windows);
	hs_vector_free(&space->touched_windows);
	hs_vector_free(&space->arenas);
	hs_vector_free(&space->arena_by_thread);
	hs_hash_map_free(&space->window_by_index);
	hs_hash_map_free(&space->new_big_sizes);
	hs_hash_map_free(&space->arena_by_start);
	hs_hash_map_free(&space->used_windows);
	free(space);
}

void hs_space_limit_rss(struct hs_space *space, uint64_t most_bytes)
{
	space->most_rss_bytes = most_bytes;
}

#include "preload/stack/mixed.h"

#include "preload/base/pages.h"
#include "preload/stack/merge.h"

/* When the entries have filled this, the cache starts again. */
enum {
	ENTRIES_BYTES = HS_MIB,
	INDEX_BITS = 12,
	MAX_ENTRIES = 1 << (INDEX_BITS - 1),
};

/* The merged stack follows the frames. */
struct entry {
	const struct hs_cached_stack *native;
	struct entry *successor; /* The one that came after it last time, or NULL. */
	uint64_t departures;     /* hs_code_departures when all its code objects had their notes. */
	size_t frame_count;
	struct hs_script_frame frames[];
};

struct hs_mixed_cache {
	struct hs_stack_cache native;
	struct hs_stack_cache *written;
	unsigned room_for_depth;

	uint8_t *entries;
	struct entry *latest; /* NULL while there is none. */
	size_t used_bytes;
	unsigned slot_count;
	struct entry *index[1 << INDEX_BITS];
};

static struct hs_cached_stack *stack_of(struct entry *entry)
{
	return (struct hs_cached_stack *)(entry->frames + entry->frame_count);
}

static bool releases_memory(enum hs_function function)
{
	return function == HS_FN_FREE || function == HS_FN_DELETE ||
	       function == HS_FN_DELETE_ARRAY || function == HS_FN_DALLOCX ||
	       function == HS_FN_MUNMAP || function == HS_FN_POOL_FREE;
}

/*
 * A frame of its own on the stack proves that the interpreter has been relocated, and that it will
 * not be unloaded meanwhile. The executable needs no such proof, so it is asked where a stack ends
 * early too.
 */
bool hs_mixed_is_needed(const struct hs_cached_stack *native, struct hs_lane_writer *lane)
{
	const struct hs_interpreter *interpreter = hs_interpreter;
	/* Memory is also freed while frames are half taken down, or stacks half switched. */
	if (!interpreter || releases_memory(native->function))
		return false;

	bool runs = interpreter->is_executable && native->end != HS_STACK_WHOLE;
	for (const struct hs_stack_word *word = native->words; word->kind != HS_WORD_END;
	     word = hs_stack_word_next(word)) {
		if (!hs_stack_word_is_frame(word) ||
		    !hs_range_holds(interpreter->module, hs_stack_word_frame(word)))
			continue;
		/* A signal may have come while it was linking a frame. */
		if (word->kind == HS_WORD_INTERRUPTED)
			return false;
		runs = true;
	}
	return runs && hs_interpreter_admit(lane);
}

struct hs_mixed_cache *hs_mixed_cache_new(unsigned max_depth)
{
	/* One frame more than is kept shows that there are more. */
	size_t largest_entry = sizeof(struct entry) +
	                       (max_depth + 1) * sizeof(struct hs_script_frame) +
	                       hs_cached_stack_bytes(2 * (size_t)max_depth);
	size_t native_at = hs_align_up(sizeof(struct hs_mixed_cache), 64);
	size_t entries_at = native_at + hs_stack_cache_bytes(max_depth);

	uint8_t *memory = hs_pages_take(entries_at + ENTRIES_BYTES + largest_entry);
	struct hs_mixed_cache *cache = (struct hs_mixed_cache *)memory;
	if (!cache)
		return NULL;
	cache->room_for_depth = max_depth;
	cache->native.keeps_stacks_whole = true;
	hs_stack_cache_open(&cache->native, memory + native_at);
	cache->entries = memory + entries_at;
	return cache;
}

bool hs_mixed_cache_fits(const struct hs_mixed_cache *cache, unsigned max_depth)
{
	return cache && max_depth <= cache->room_for_depth;
}

static void forget_entries(struct hs_mixed_cache *cache)
{
	hs_stack_cache_clear(cache->written);
	if (cache->slot_count)
		memset((void *)cache->index, 0, sizeof(cache->index));
	cache->latest = NULL;
	cache->used_bytes = 0;
	cache->slot_count = 0;
}

void hs_mixed_cache_open(struct hs_mixed_cache *cache, struct hs_stack_cache *written)
{
	cache->written = written;
	cache->native.max_depth = written->max_depth;
	cache->native.own_stack = written->own_stack;
	hs_stack_cache_clear(&cache->native);
	forget_entries(cache);
}

const struct hs_cached_stack *hs_mixed_find_native(struct hs_mixed_cache *cache,
                                                   const struct hs_hook_frame *frame,
                                                   enum hs_function function, uint64_t *key)
{
	return hs_stack_cache_find(&cache->native, frame, function, key);
}

const struct hs_cached_stack *hs_mixed_add_native(struct hs_mixed_cache *cache,
                                                  struct hs_lane_writer *lane,
                                                  const struct hs_hook_frame *frame,
                                                  enum hs_function function, uint64_t key)
{
	const struct hs_cached_stack *native =
		hs_stack_cache_add(&cache->native, lane, frame, function, key);
	if (!cache->native.unwritten)
		return native;
	cache->native.unwritten = NULL;
	cache->written->own_stack = cache->native.own_stack;

	/* That cache has started again, so the entries point to stacks that are gone. */
	if (native->slot == 0)
		forget_entries(cache);
	((struct hs_cached_stack *)native)->runs_interpreter = hs_mixed_is_needed(native, lane);
	return native;
}

/* Of all that decides the merged stack. */
static uint64_t key_of(const struct entry *entry)
{
	uint64_t key = (uintptr_t)entry->native;
	for (size_t i = 0; i < entry->frame_count; i++)
		key = (key << 7 | key >> 57) + entry->frames[i].frame;
	return hs_mix(key);
}

static bool are_same(const struct entry *a, const struct entry *b)
{
	if (a->native != b->native || a->frame_count != b->frame_count)
		return false;
	for (size_t i = 0; i < a->frame_count; i++) {
		if (a->frames[i].frame != b->frames[i].frame ||
		    a->frames[i].anchor != b->frames[i].anchor)
			return false;
	}
	return true;
}

/* Where an equal entry is, or the empty place for this one. */
static struct entry **place_of(struct hs_mixed_cache *cache, const struct entry *entry)
{
	size_t place = key_of(entry) >> (64 - INDEX_BITS);
	while (cache->index[place] && !are_same(cache->index[place], entry))
		place = (place + 1) % HS_COUNT_OF(cache->index);
	return &cache->index[place];
}

/* Both have only frames, but of `previous` only the depth may be left. */
static struct hs_walk_result change_from(const struct hs_cached_stack *previous,
                                         const struct hs_cached_stack *stack)
{
	unsigned most =
		previous->end == stack->end ? HS_MIN(previous->word_count, stack->depth) : 0;
	const struct hs_stack_word *old = previous->words + previous->word_count;
	const struct hs_stack_word *new = stack->words + stack->depth;
	unsigned kept = 0;
	while (kept < most && (--old)->value == (--new)->value)
		kept++;
	return (struct hs_walk_result){ previous->depth - kept, stack->depth - kept };
}

static void keep_entry(struct hs_mixed_cache *cache, struct hs_lane_writer *lane,
                       struct entry *entry, const struct hs_hook_frame *frame)
{
	struct hs_cached_stack *stack = stack_of(entry);
	hs_merge_frames(&(struct hs_merge_request){ .interpreter = hs_interpreter,
	                                            .native = entry->native,
	                                            .origin = hs_stack_origin(
							    entry->native->is_on_own_stack,
							    &cache->native.own_stack, frame),
	                                            .frames = entry->frames,
	                                            .frame_count = entry->frame_count,
	                                            .max_depth = cache->native.max_depth },
	                stack);
	stack->slot = (uint16_t)cache->slot_count++;
	cache->used_bytes =
		(size_t)((uint8_t *)stack - cache->entries) + hs_cached_stack_bytes(stack->depth);
	hs_stack_cache_define(cache->written, lane, stack,
	                      change_from(cache->written->previous, stack));
}

const struct hs_cached_stack *hs_mixed_stack(struct hs_mixed_cache *cache,
                                             struct hs_lane_writer *lane,
                                             const struct hs_cached_stack *native,
                                             const struct hs_hook_frame *frame)
{
	hs_stack_cache_used(&cache->native, native);
	if (hs_unlikely(cache->used_bytes >= ENTRIES_BYTES || cache->slot_count == MAX_ENTRIES))
		forget_entries(cache);

	/* The frames are read into the place of the next entry, in case they make one. */
	struct entry *fresh = (struct entry *)(cache->entries + cache->used_bytes);
	const struct hs_interpreter *interpreter = native->runs_interpreter ? hs_interpreter : NULL;
	*fresh = (struct entry){ .native = native };
	if (interpreter) {
		hs_interpreter_begin_reading();
		fresh->frame_count = interpreter->reader->read_frames(fresh->frames,
		                                                      cache->native.max_depth + 1);
	}

	struct entry *entry = cache->latest ? cache->latest->successor : NULL;
	struct entry **place = NULL;
	if (!entry || !are_same(entry, fresh)) {
		place = place_of(cache, fresh);
		entry = *place ? *place : fresh;
	}
	uint64_t departures = hs_code_departures;
	if (entry == fresh || entry->departures != departures)
		hs_interpreter_write_codes(lane, entry->frames, entry->frame_count);
	entry->departures = departures;
	if (interpreter)
		hs_interpreter_end_reading();

	if (entry == fresh) {
		keep_entry(cache, lane, entry, frame);
		*place = entry;
	}
	if (cache->latest)
		cache->latest->successor = entry;
	cache->latest = entry;
	__builtin_prefetch(entry->successor);
	__builtin_prefetch((const char *)entry->successor + 64);
	return stack_of(entry);
}

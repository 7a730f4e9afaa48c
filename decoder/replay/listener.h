/*
 * decoder/replay/listener.h: how an analysis hears of events.
 *
 * Every callback is optional. It runs once its event has changed the replay's tables and totals;
 * `replay->now` and `replay->thread` say when and who. Pointers hold only during the call.
 */
#pragma once

#include "common/block.h"
#include "decoder/replay/heap.h"
#include "decoder/replay/modules.h"

struct hs_past;
struct hs_replay;

struct hs_free {
	const struct hs_live_block *block; /* No longer in the table. */
	uint32_t caller;                   /* A location. */
	uint32_t stack; /* That freed it. A root if only the caller was recorded. */
	enum hs_function function;
	bool temporary; /* The thread that allocated it has allocated nothing since. */
	bool implicit;  /* No call was seen, so there is no caller. */
	bool at_exit;   /* It was never freed: see `hears_exits`. */
};

/* A free, or the first half of a realloc, of an address that is not live. */
struct hs_unmatched_free {
	uint64_t address;
	uint32_t caller;
	enum hs_function function;
	uint32_t stack; /* As in struct hs_free. */
};

struct hs_failed_allocation {
	uint64_t size;
	uint64_t kept_address; /* Of the block that a realloc left as it was, or 0. */
	uint32_t stack;
	enum hs_function function;
};

struct hs_unmap {
	struct hs_mapping piece; /* Just the part that went. A call gives one for each mapping. */
	uint32_t caller;
	enum hs_function function; /* HS_FN_MMAP where a new mapping replaced it. */
	bool at_exit;
};

#define HS_CALLBACK(name, ...) void (*name)(void *context, struct hs_replay *replay, ##__VA_ARGS__)

struct hs_listener {
	void *context;
	/*
	 * Otherwise the listener never hears of an inherited block or mapping, and so gives back
	 * only what it was given: a realloc of an inherited block is then an `allocate`.
	 */
	bool hears_inherited;
	/*
	 * In a merged replay, what a process still holds when it ends comes as a `free`, `unmap` or
	 * `pool_free` with `at_exit`. Other listeners hear nothing, and the block's id is reused.
	 */
	bool hears_exits;

	/* Before the first event. What a forked child inherited is in the tables. */
	HS_CALLBACK(begin);
	/* Only if the trace starts from a checkpoint: see past.h. */
	HS_CALLBACK(past, const struct hs_past *past);
	/* In its place in a merged replay: that of one process, to be added to the totals. */
	HS_CALLBACK(member_past, const struct hs_past *past);

	HS_CALLBACK(allocate, const struct hs_live_block *block);
	HS_CALLBACK(free, const struct hs_free *freed);
	/* Where this is NULL, a realloc is a `free` and then an `allocate`. */
	HS_CALLBACK(reallocate, const struct hs_free *old, const struct hs_live_block *block);
	HS_CALLBACK(unmatched_free, const struct hs_unmatched_free *call);
	HS_CALLBACK(failed, const struct hs_failed_allocation *call);

	/* The allocator's own mappings come too: see HS_MAP_ALLOCATOR. */
	HS_CALLBACK(map, const struct hs_mapping *mapping);
	HS_CALLBACK(unmap, const struct hs_unmap *unmap);

	HS_CALLBACK(pool_allocate, uint64_t pool, const struct hs_live_block *block);
	HS_CALLBACK(pool_free, uint64_t pool, const struct hs_free *freed);

	HS_CALLBACK(module_load, const struct hs_module_load *load);
	HS_CALLBACK(module_unload, const struct hs_module_load *load);
	/* A thread is first seen, has a new name, or has ended. */
	HS_CALLBACK(thread, const struct hs_thread *thread);
	HS_CALLBACK(memory, const struct hs_memory_note *sample);
	HS_CALLBACK(mark, const char *name);
	HS_CALLBACK(pause, bool paused);

	/* A note of a type that the replay does not know, with its fields. */
	HS_CALLBACK(other_note, uint32_t type, const void *fields, size_t size);
	/*
	 * A block of a kind that it does not know, decompressed. Blocks have no stamp: this one
	 * comes as it is read, which is before any event that follows it in the file.
	 */
	HS_CALLBACK(other_block, const struct hs_block_header *header, const void *payload);

	/* The trace has no more events, and `replay->ending` is set. Not called after a stop. */
	HS_CALLBACK(end);
};

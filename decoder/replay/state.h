/* decoder/replay/state.h: what can be read of a replay, by a listener too. */
#pragma once

#include "decoder/replay/listener.h"
#include "decoder/trace/trace.h"

struct hs_replay_options {
	struct hs_open_options open;
	struct hs_stacks *stacks; /* To which it adds its own. NULL: a new store. */
	/* Told why what a forked child inherited is not known. */
	struct hs_warner warner;
	bool skips_ancestors; /* What a forked child inherited is of no interest. */
	/* Called after each MiB or so of work. `total_bytes` is 0 for a pipe. */
	void (*progress)(void *context, uint64_t read_bytes, uint64_t total_bytes);
	void *progress_context;
	/*
	 * Only totals are wanted, so a bounded trace is read from its newest checkpoint, unless
	 * that would hide a misuse.
	 */
	bool skips_events;
	struct hs_standing_notes *notes; /* Given every note, if it is not NULL. */
};

/* The events that are gone from a bounded trace. */
struct hs_dropped {
	struct hs_instant last; /* Event 0: none is. */
	bool has_misuse;        /* An allocation that failed, or a free that may have been wrong. */
};

enum hs_inheritance {
	HS_INHERITS_NOTHING, /* No forked child. */
	HS_INHERITS_KNOWN,
	HS_INHERITS_UNKNOWN, /* An ancestor's trace is missing, or ends before the fork. */
};

/* One trace of a merged replay. */
struct hs_member {
	char *path;
	struct hs_process_record record; /* Of its texts, only "executable" and "arguments". */
	uint64_t start_us;               /* On the clock of the whole. */

	/* Once its events have been played. */
	bool has_ended;
	struct hs_ending ending;
	uint64_t duration_us;
	struct hs_totals totals;
};

typedef HS_VECTOR(struct hs_member *) hs_members;

/* For others to read. All of it is as of `now`. */
struct hs_replay {
	const char *path;
	const struct hs_process_record *process;

	struct hs_instant now; /* At the end: the number of events, and the duration. */
	uint32_t thread;       /* Of the current event: an index into `threads`. */
	bool paused;
	bool has_bypass_note;
	struct hs_totals totals;
	enum hs_inheritance inheritance;
	bool ancestor_paused; /* So some of what was inherited is not known. */

	struct hs_dropped dropped;  /* It outlasts a rewind. */
	const struct hs_past *past; /* NULL unless the replay has started from a checkpoint. */
	bool is_announcing; /* What the listeners hear of is that checkpoint, not an event. */

	bool was_overtaken; /* See hs_trace_was_overtaken(). Of a merged one: any member was. */
	bool ended;
	struct hs_ending ending; /* Once `ended`. */

	struct hs_stacks *stacks;
	struct hs_modules modules;
	struct hs_interpreter_note interpreter; /* All zeroes until one has run. */
	hs_thread_list threads;
	hs_members members; /* Empty unless it is merged: see merge.h. */
	/* By a pthread_t and the thread's function, added up: the stack that created it. */
	struct hs_hash_map creator_by_thread;
};

/* The process in which a thread ran. */
static inline const struct hs_process_record *hs_replay_process_of(const struct hs_replay *replay,
                                                                   uint32_t thread)
{
	return replay->members.count
	               ? &replay->members.items[replay->threads.items[thread].member]->record
	               : replay->process;
}

static inline bool hs_replay_has_every_recorded_call(const struct hs_replay *replay)
{
	return !replay->process->sample_bytes && !replay->totals.pauses &&
	       !replay->ancestor_paused && replay->inheritance != HS_INHERITS_UNKNOWN &&
	       !replay->process->is_attached;
}

/* Whether the program reaches an allocator that was to be patched by ways that are not recorded. */
static inline bool hs_replay_is_bypassed(const struct hs_replay *replay)
{
	/* So few calls that do not match may be the program's own mistakes. */
	const uint64_t excused = 8;
	const struct hs_heap_totals *heap = &replay->totals.heap;
	uint64_t unexplained =
		(replay->process->sample_bytes ? 0 : heap->implicit_frees) +
		(hs_replay_has_every_recorded_call(replay) ? heap->unmatched_frees : 0);
	return replay->process->blind_spots & HS_BLIND_SOME_ENTRIES || replay->has_bypass_note ||
	       (replay->process->patched_entries && unexplained > excused);
}

/*
 * False after sampling, a pause or an attach, without an ancestor's trace, or if the allocator is
 * bypassed. Unmatched frees then mean nothing, and are to be shown as not known.
 */
static inline bool hs_replay_knows_every_block(const struct hs_replay *replay)
{
	return hs_replay_has_every_recorded_call(replay) && !hs_replay_is_bypassed(replay);
}

/* The tables, inherited entries included. Pointers into them hold until the next event. */

/* Visits the live blocks in no order: start with `*position` 0; NULL ends. */
const struct hs_live_block *hs_replay_next_block(const struct hs_replay *replay, size_t *position);
/* The live block that starts at `address`, or NULL. */
const struct hs_live_block *hs_replay_find_block(const struct hs_replay *replay, uint64_t address);
/*
 * A small number that a heap block has from its `allocate` to its `free`, and another one then
 * gets: an index for what a listener keeps about each. A realloc's two blocks have different ones.
 */
uint32_t hs_replay_block_id(const struct hs_replay *replay, const struct hs_live_block *block);

/* The same for the blocks of all pools. */
const struct hs_live_block *hs_replay_next_pool_block(const struct hs_replay *replay,
                                                      size_t *position, uint64_t *pool);

/* The lowest mapping that ends above `address`, or NULL. Pass its end to get the next one. */
const struct hs_mapping *hs_replay_mapping_from(const struct hs_replay *replay, uint64_t address);

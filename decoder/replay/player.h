/*
 * decoder/replay/player.h: the whole state of a replay, shared by its parts.
 *
 * Each part calls only those after it: replay.c is the interface, ancestors.c plays what led up to
 * a fork, play.c plays the heap's events, and notes.c, mappings.c and pools.c the rarer ones.
 */
#pragma once

#include "decoder/replay/live_table.h"
#include "decoder/replay/past.h"
#include "decoder/replay/resolver.h"
#include "decoder/replay/sampling.h"

struct hs_lane_state {
	uint32_t thread;
	uint32_t detached_block; /* Live, but out of the table while its realloc is under way. */
	uint32_t free_stack;     /* Of its next free; a root if there is none. */
	uint32_t moved_flags;    /* Of the mapping that an mremap is moving. */
};

struct hs_pool_block {
	struct hs_live_block block;
	uint64_t pool;
};

struct hs_pools {
	HS_VECTOR(struct hs_pool_block) blocks; /* Without holes. */
	struct hs_hash_map index_by_key;
	struct hs_hash_map last_key_by_thread;
};

struct hs_player;

/* What stands in for the trace in a merged replay. Each does as the function of that name. */
struct hs_source {
	bool (*play)(struct hs_player *player);
	bool (*follow)(struct hs_player *player);
	bool (*rewind)(struct hs_player *player, struct hs_error *err);
	void (*close)(struct hs_player *player);
};

struct hs_player {
	struct hs_replay replay; /* First, so that the two convert. */
	struct hs_replay_options options;
	struct hs_trace *trace;
	const struct hs_source *source;       /* NULL unless the events come from other replays. */
	const struct hs_packing *inheritance; /* Given, so that the ancestors need not be read. */
	HS_VECTOR(struct hs_listener) listeners;

	bool begun;

	uint64_t stop_event;
	uint64_t stop_time_us;
	uint64_t batches;

	struct hs_live_table live;
	struct hs_resolver resolver;
	struct hs_pools pools;
	void *mappings; /* A tsearch() tree of struct hs_mapping. */
	HS_VECTOR(struct hs_lane_state) lanes;
	struct hs_hash_map thread_by_serial;
	HS_VECTOR(uint32_t) shortened_by_stack; /* To HEAPSCRIBE_FREE_DEPTH. */

	/* Of the checkpoint that it has started from. The notes wait to be announced. */
	bool must_announce;
	struct hs_past past;
	struct hs_byte_buffer resumed_notes;
	struct hs_byte_buffer resumed_survey;

	size_t next_in_batch;
	struct hs_batch batch;
};

static inline struct hs_player *hs_player_of(const struct hs_replay *replay)
{
	return (struct hs_player *)replay;
}

/* Tells each listener that has the callback; of an `inherited` thing, only those that asked. */
#define HS_TELL_OF(inherited, player, callback, ...)                                             \
	do {                                                                                     \
		hs_vector_for_each(listener_, &(player)->listeners) {                            \
			if (listener_->callback && (!(inherited) || listener_->hears_inherited)) \
				listener_->callback(listener_->context, &(player)->replay,       \
				                    ##__VA_ARGS__);                              \
		}                                                                                \
	} while (0)

#define HS_TELL(player, callback, ...) HS_TELL_OF(false, player, callback, ##__VA_ARGS__)

HS_INLINE void hs_totals_add_block(struct hs_heap_totals *totals, struct hs_weight weight,
                                   const struct hs_instant *now)
{
	totals->allocations += weight.blocks;
	totals->allocated_bytes += weight.bytes;
	totals->live_blocks += weight.blocks;
	totals->live_bytes += weight.bytes;
	if (totals->live_bytes > totals->peak_bytes) {
		totals->peak_bytes = totals->live_bytes;
		totals->peak_blocks = totals->live_blocks;
		totals->peak = *now;
	}
}

HS_INLINE void hs_totals_remove_block(struct hs_heap_totals *totals, struct hs_weight weight,
                                      const struct hs_free *freed)
{
	totals->frees += weight.blocks;
	totals->live_blocks -= weight.blocks;
	totals->live_bytes -= weight.bytes;
	totals->temporary += freed->temporary ? weight.blocks : 0;
	totals->implicit_frees += freed->implicit ? weight.blocks : 0;
}

/* player.c */

/* Starts on a process: forgets all but the ids, the live blocks and the mappings. */
void hs_player_start_process(struct hs_player *player, struct hs_trace *trace);

/* play.c */

/* Plays until the trace ends, which it says, or until `stop_event` or `stop_time_us`. */
bool hs_player_play(struct hs_player *player, struct hs_trace *trace);
/* At the end: gives back the blocks of the reallocs that will never be heard of. */
void hs_player_reattach_all(struct hs_player *player);
/* Forgets the live blocks and the mappings. */
void hs_player_drop_heap(struct hs_player *player);

/* notes.c */

void hs_player_note(struct hs_player *player, struct hs_lane_state *lane,
                    const struct hs_event *event);

/* mappings.c */

void hs_player_map(struct hs_player *player, struct hs_lane_state *lane,
                   const struct hs_call_note *call, uint32_t stack);
void hs_player_unmap(struct hs_player *player, struct hs_lane_state *lane,
                     const struct hs_call_note *call, uint32_t caller);
/* `change` is the size, or its negation modulo 2^64. */
void hs_totals_count_mapping(struct hs_totals *totals, const struct hs_mapping *mapping,
                             uint64_t change);
/* Adds one that overlaps no other, and neither counts it nor tells of it. */
void hs_player_add_mapping(struct hs_player *player, const struct hs_mapping *mapping);
void hs_player_inherit_mappings(struct hs_player *player);
void hs_player_drop_mappings(struct hs_player *player);

/* pools.c */

void hs_player_pool_allocate(struct hs_player *player, const struct hs_call_note *call,
                             uint32_t stack);
void hs_player_pool_free(struct hs_player *player, const struct hs_call_note *call,
                         uint32_t caller);
/* Neither counts the block nor tells of it. False if its pool has one at that address. */
bool hs_pools_add(struct hs_pools *pools, struct hs_pool_block entry, bool is_latest);
/* Has its thread allocated from no pool since? */
bool hs_pools_is_latest(const struct hs_pools *pools, const struct hs_pool_block *entry);
void hs_pools_free(struct hs_pools *pools);

/* ancestors.c */

/* Starts on the player's own trace, with what it inherited or its checkpoint in the tables. */
void hs_player_start_with_inheritance(struct hs_player *player);
/* Where it was written, or else beside the child's, as after copying a folder. NULL on failure. */
struct hs_trace *hs_open_parent(const struct hs_trace *child, struct hs_error *err);

/* inheritance.c */

/*
 * Fills the tables from a packed trace's INHERITED blocks. False if some are missing or malformed.
 */
bool hs_player_unpack_inheritance(struct hs_player *player, const struct hs_packing *packing);

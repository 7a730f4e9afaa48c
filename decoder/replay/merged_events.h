/*
 * decoder/replay/merged_events.h: passes the events of one process on to a merged replay.
 * merge.c decides whose turn it is.
 */
#pragma once

#include "decoder/replay/player.h"
#include "decoder/replay/replay.h"
#include "decoder/replay/sharing.h"

/* A block that a process has let go of while its children may still free their copies. */
struct hs_former_block {
	uint64_t birth; /* On the clock of struct hs_sharing. 0 for one that it had inherited. */
	uint64_t dropped;
	uint32_t id;
	uint32_t older; /* At the same address. An index plus one. */
};

/* What the kernel takes back only when the last process of a family has ended. */
struct hs_leftovers {
	HS_VECTOR(struct hs_mapping) mappings;
	HS_VECTOR(struct hs_pool_block) pool_blocks;
};

/* A member while it is played. It must not move. */
struct hs_feeder {
	struct hs_merged *merged;
	uint32_t index;
	struct hs_replay *replay; /* NULL before its start and after its end. */
	uint64_t last_event;      /* Of its own, that has been passed on. */

	struct hs_layer *layer;
	struct hs_leftovers *family;
	struct hs_feeder *parent; /* NULL unless it was forked from another member. */
	uint64_t forked_at;       /* On the clock of struct hs_sharing. */
	size_t running_children;

	HS_VECTOR(uint32_t) id_by_block;
	HS_VECTOR(uint32_t) thread_by_own;
	struct hs_hash_map event_by_own; /* Of its mappings. */
	HS_VECTOR(struct hs_former_block) formers;
	struct hs_hash_map former_by_address;

	bool has_sample;
	uint64_t first_anonymous_rss;
	struct hs_memory_note counted; /* What it adds to the sample of the whole. */
};

/* Set `player` and call hs_merged_start(). */
struct hs_merged {
	struct hs_player *player;
	struct hs_sharing sharing;
	HS_VECTOR(struct hs_free) free_by_block; /* `at_exit` until its own process frees it. */
	uint32_t resized;                        /* The block that a realloc is releasing, or 0. */
	struct hs_memory_note memory;
	bool is_closing; /* Nobody is told of anything. */
};

void hs_merged_start(struct hs_merged *merged);
void hs_merged_free(struct hs_merged *merged);

/* A process that is forked from no other member. */
void hs_feeder_start(struct hs_feeder *feeder);
/* The parent has been played just up to the fork. */
void hs_feeder_fork(struct hs_feeder *parent, struct hs_feeder *child);
struct hs_listener hs_feeder_listener(struct hs_feeder *feeder);
/* Gives back what it holds. Its replay is then no longer needed. */
void hs_feeder_exit(struct hs_feeder *feeder);
void hs_feeder_free(struct hs_feeder *feeder);

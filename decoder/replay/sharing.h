/*
 * decoder/replay/sharing.h: which blocks some process of a family still holds after its forks.
 *
 * A fork copies nothing. It freezes the parent's layer, and puts two new ones under it: the
 * parent's and the child's. So the layers form a binary tree, whose leaves are the processes. A
 * layer has the blocks that were allocated in it, and the set of older blocks that every process
 * below it has let go of. When both of two siblings have let go of a block, that moves up to their
 * parent, and the block is gone once it reaches its own layer. When a process ends, its sibling is
 * joined with their parent, so the tree has only as many leaves as processes run.
 */
#pragma once

#include "decoder/base/hash_map.h"
#include "decoder/base/vector.h"

struct hs_layer;

struct hs_shared_block {
	uint64_t birth;
	uint32_t previous, next;   /* A ring of the blocks of its layer. */
	struct hs_layer *first_of; /* NULL unless it is where that ring begins. */
};

/* Set the first two members, and leave the rest zero. Blocks are known by small ids, from 1. */
struct hs_sharing {
	void (*gone)(void *context, uint32_t id); /* No process holds the block any more. */
	void *context;
	uint64_t clock; /* Ticks at each allocation and fork. */
	HS_VECTOR(struct hs_shared_block) blocks;
};

/* `*leaf` is kept pointing to the process's layer, so it must not move. */
void hs_sharing_start(struct hs_layer **leaf);
void hs_sharing_fork(struct hs_sharing *sharing, struct hs_layer **parent, struct hs_layer **child);
/* Sets `*leaf` to NULL. */
void hs_sharing_exit(struct hs_sharing *sharing, struct hs_layer **leaf);

void hs_sharing_add(struct hs_sharing *sharing, struct hs_layer *leaf, uint32_t id);
/* The process holds the block, and lets go of it. */
void hs_sharing_drop(struct hs_sharing *sharing, struct hs_layer *leaf, uint32_t id);
/* Was the block allocated since the last fork whose other side still runs? */
bool hs_sharing_is_private(const struct hs_sharing *sharing, const struct hs_layer *leaf,
                           uint32_t id);
/* Does no other process of the family run? */
bool hs_sharing_is_alone(const struct hs_layer *leaf);

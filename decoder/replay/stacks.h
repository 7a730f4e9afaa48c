/*
 * decoder/replay/stacks.h: every distinct stack, as a tree that grows from the outermost frames.
 *
 * Stacks and locations have dense ids, so a listener keeps its figures in a vector. A stack's id is
 * above its parent's. To visit the frames, innermost first:
 *
 *	for (; !hs_stack_is_root(stack); stack = hs_stack_parent(stacks, stack))
 *		visit(hs_location_get(stacks, hs_stack_location(stacks, stack)));
 */
#pragma once

#include "common/record.h"
#include "decoder/base/pair_table.h"
#include "decoder/replay/modules.h"

enum {
	/* The stacks without frames, one for each enum hs_stack_end, which is also its id. */
	HS_STACK_ROOTS = 3,
	/* Stands for a caller that is not known. It is address 0 in no module. */
	HS_NO_LOCATION = 0,
};

/* A return address. Look it up at `offset` minus one. */
struct hs_location {
	uint32_t module; /* HS_NO_MODULE for generated code; `offset` is then the address itself. */
	uint64_t offset; /* The address minus the load bias. */
};

struct hs_stacks {
	struct hs_pair_table nodes;     /* (parent, location), with depth * 4 + end. */
	struct hs_pair_table locations; /* (module, offset). */
};

static inline uint32_t hs_stack_count(const struct hs_stacks *stacks)
{
	return (uint32_t)stacks->nodes.pairs.count;
}

static inline bool hs_stack_is_root(uint32_t stack)
{
	return stack < HS_STACK_ROOTS;
}

/* The stack without its innermost frame. A root is its own parent. */
static inline uint32_t hs_stack_parent(const struct hs_stacks *stacks, uint32_t stack)
{
	return stacks->nodes.pairs.items[stack].owner;
}

/* Of the innermost frame; HS_NO_LOCATION for a root. */
static inline uint32_t hs_stack_location(const struct hs_stacks *stacks, uint32_t stack)
{
	return (uint32_t)stacks->nodes.pairs.items[stack].key;
}

/* At most HS_MAX_DEPTH. */
static inline uint32_t hs_stack_depth(const struct hs_stacks *stacks, uint32_t stack)
{
	return stacks->nodes.pairs.items[stack].extra >> 2;
}

static inline enum hs_stack_end hs_stack_end_of(const struct hs_stacks *stacks, uint32_t stack)
{
	return (enum hs_stack_end)(stacks->nodes.pairs.items[stack].extra & 3);
}

static inline uint32_t hs_location_count(const struct hs_stacks *stacks)
{
	return (uint32_t)stacks->locations.pairs.count;
}

static inline struct hs_location hs_location_get(const struct hs_stacks *stacks, uint32_t location)
{
	const struct hs_pair *pair = &stacks->locations.pairs.items[location];
	return (struct hs_location){ .module = pair->owner, .offset = pair->key };
}

void hs_stacks_init(struct hs_stacks *stacks);
void hs_stacks_free(struct hs_stacks *stacks);

/* These find, or else add. */
uint32_t hs_location_id(struct hs_stacks *stacks, struct hs_location location);
uint32_t hs_stack_child(struct hs_stacks *stacks, uint32_t parent, uint32_t location);

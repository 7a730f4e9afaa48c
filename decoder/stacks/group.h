/*
 * decoder/stacks/group.h: which stacks make one row of a ranking. The store's `grouping` decides,
 * so every command and the page agree.
 */
#pragma once

#include "decoder/stacks/trim.h"

/* As --group-by spells them. Ends with NULL. */
extern const char *const hs_grouping_names[];

/*
 * Equal for the frames of one function, or of one line of it. Functions are the same by name and
 * file, and a frame without a name goes by its offset.
 */
uint64_t hs_frame_key(struct hs_stacks *stacks, const struct hs_frame *frame, bool by_line,
                      bool full_names);

/* Equal for the stacks of one row. The runtime's own blocks are grouped by what they are for. */
uint64_t hs_group_key_by(struct hs_stacks *stacks, uint32_t stack, enum hs_grouping grouping);

static inline uint64_t hs_group_key(struct hs_stacks *stacks, uint32_t stack)
{
	return hs_group_key_by(stacks, stack, stacks->grouping);
}

/* "function", "line" or "stack". */
static inline const char *hs_row_noun(const struct hs_stacks *stacks)
{
	return hs_grouping_names[stacks->grouping];
}

/* What one stack adds to its row. */
struct hs_share {
	uint32_t stack;
	uint64_t value;
};

typedef HS_VECTOR(struct hs_share) hs_shares;

/* There must be one. */
uint32_t hs_heaviest_stack(const hs_shares *shares);

/*
 * The allocating frame, with only what is true of all the stacks: no line if they have several, and
 * the short name if they are in several instances of a template.
 */
struct hs_frame hs_common_frame(struct hs_stacks *stacks, const hs_shares *shares);

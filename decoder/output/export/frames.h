/* decoder/output/export/frames.h: what the formats share about stacks and names. */
#pragma once

#include "decoder/analysis/names.h"

/* One physical frame of a stack: the frames of `location` from number `first` on. */
struct hs_step {
	uint32_t location;
	uint32_t first;
	/* If not NULL there is no frame, and this says why the stack has no more. */
	const char *label;
};

typedef HS_VECTOR(struct hs_step) hs_steps;

/* The step that a cursor is about to take; a label at the end of a stack. */
struct hs_step hs_step_at(const struct hs_names *names, struct hs_frame_cursor at);

/* Fills `steps`, innermost first and without the wrappers. There is always at least one. */
void hs_steps_of(hs_steps *steps, struct hs_names *names, uint32_t stack);

/* Equal for equal steps of one trace. */
uint64_t hs_step_key(struct hs_step step);

size_t hs_step_frame_count(struct hs_names *names, struct hs_step step);
/* Innermost first. A label is given as a frame's function. */
struct hs_frame hs_step_frame(struct hs_names *names, struct hs_step step, size_t index);

/* The caller frees these two. */

/* The function, else "module+0xoffset". Not escaped. */
char *hs_export_name(struct hs_names *names, const struct hs_frame *frame, bool full);
/* As hs_escape(), and the ASCII characters in `reserved` become \xNN too. */
char *hs_escape_reserved(const char *text, const char *reserved);

/* Numbers from 1 for strings, in order of arrival. All zeroes is empty. */
struct hs_numbering {
	struct hs_string_pool pool;
	struct hs_hash_map number_by_string;
	HS_VECTOR(const char *) strings; /* By number minus one. */
};

/* `added` may be NULL. */
uint32_t hs_number_of(struct hs_numbering *numbering, const char *text, bool *added);
void hs_numbering_free(struct hs_numbering *numbering);

/*
 * Stacks of any traces, merged by whatever a format numbers its frames by. Nodes count from 1, and
 * 0 is the stack without frames. All zeroes is empty.
 */
struct hs_merged_stacks {
	struct hs_pair_table nodes;
};

/* Finds the node, or adds it. */
static inline uint32_t hs_merged_child(struct hs_merged_stacks *stacks, uint32_t parent,
                                       uint32_t frame)
{
	return hs_pair_table_id(&stacks->nodes, parent, frame) + 1;
}

static inline uint32_t hs_merged_parent(const struct hs_merged_stacks *stacks, uint32_t node)
{
	return stacks->nodes.pairs.items[node - 1].owner;
}

static inline uint32_t hs_merged_frame(const struct hs_merged_stacks *stacks, uint32_t node)
{
	return (uint32_t)stacks->nodes.pairs.items[node - 1].key;
}

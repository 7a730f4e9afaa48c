/* decoder/query/snapshot.h: an input's snapshot as a graph, and what the user may name in it. */
#pragma once

#include "decoder/query/input.h"

/*
 * The image, or the last snapshot up to --at or --to; it may play the trace on to that. The input
 * keeps it. Fails, with the reason and the remedy, if there is none or not every block is known.
 */
struct hs_graph *hs_input_graph(struct hs_input *input, struct hs_error *err);

/* An exec ends an image without an exit, and takes all its memory back. */
static inline bool hs_input_needs_no_snapshot(const struct hs_input *input)
{
	return input->replay && !input->paths.count && !input->chosen.note.serial &&
	       input->ending.record.reason == HS_END_EXEC;
}

/* Fails if damage has been met in the image. Ask before printing, and again after. */
bool hs_input_is_sound(const struct hs_input *input, struct hs_error *err);

/* Flags each root of that name. Fails, and names some that there are, if there is none. */
bool hs_input_choose_roots(const struct hs_input *input, const char *name, bool *chosen,
                           struct hs_error *err);

/* Takes "0x" and hexadecimal digits, and nothing else. */
bool hs_parse_address(const char *text, uint64_t *address);
/* Fails if no block holds the address. */
bool hs_input_find_block(const struct hs_input *input, uint64_t address, uint32_t *block,
                         struct hs_error *err);

/* decoder/replay/codes.h: which of an interpreter's code objects lies at each address. */
#pragma once

#include "decoder/base/byte_buffer.h"
#include "decoder/stacks/stacks.h"

/* All zeroes is an empty table. */
struct hs_codes {
	struct hs_hash_map by_address; /* To owned code objects. */
	/* The parts so far of a line table that takes several notes. */
	uint64_t partial_address;
	struct hs_byte_buffer partial_table;
};

/* Takes a CODE note. Says whether frames that have been located may now mean something else. */
bool hs_codes_define(struct hs_codes *codes, struct hs_stacks *stacks,
                     const struct hs_code_note *note);

/* For an hs_interpreted_frame(). False if no note has told of its code. */
bool hs_codes_locate(struct hs_codes *codes, struct hs_stacks *stacks, uint64_t frame,
                     uint32_t *location);

/* Leaves the table empty. */
void hs_codes_free(struct hs_codes *codes);

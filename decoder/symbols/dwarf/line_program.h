/*
 * decoder/symbols/dwarf/line_program.h: the two facts about a line table's rows that libdwarf gets
 * wrong, read from the table's own instructions.
 *
 * 20210528 starts a DWARF 5 sequence in file 0, not 1, and clang also uses file 0 in earnest.
 * Both it and 2.1 report a row that begins an epilogue as the end of its sequence.
 */
#pragma once

#include "decoder/symbols/bytes.h"

struct hs_line_program {
	struct hs_bytes instructions;
	struct hs_bytes operand_counts;

	/* About the current row. */
	bool has_set_file; /* Otherwise it is in file 1. */
	bool ends_sequence;
};

/* `table` starts with the table's header. */
struct hs_line_program hs_line_program_at(struct hs_bytes table);

/* False if there is no further row. */
bool hs_line_program_next_row(struct hs_line_program *program);

/*
 * decoder/symbols/dwarf/unit.h: the functions, inlined calls and variables of a compilation unit.
 */
#pragma once

#include "decoder/symbols/dwarf/lines.h"
#include "decoder/symbols/dwarf/ranges.h"
#include "decoder/symbols/types.h"

struct hs_dwarf_unit {
	/* The unit with the line table. */
	struct hs_dwarf_file *file;
	uint64_t root_offset;
	/* The one with the functions: the same, unless it is split. */
	struct hs_dwarf_file *body_file;
	uint64_t body_offset;
	struct hs_dwarf_bases bases;

	bool has_lines;
	struct hs_line_table lines;
	unsigned searches;                /* How many have been made for functions. */
	struct hs_range_index functions;  /* To their offsets. */
	struct hs_hash_map inlined_calls; /* By the function's offset. */
};

/* Both are borrowed. `body` is `root`, or the split unit that `root` is the skeleton of. */
struct hs_dwarf_unit *hs_dwarf_unit_new(struct hs_die root, struct hs_die body);
void hs_dwarf_unit_free(struct hs_dwarf_unit *unit);

/* As hs_debug_info_resolve(). Adds nothing if the unit knows nothing of the address. */
void hs_dwarf_unit_resolve(struct hs_dwarf_unit *unit, uint64_t address, bool name_outermost,
                           struct hs_frame_list *frames);

/* Maps the address of each of the unit's static variables to its entry's offset. */
void hs_dwarf_unit_list_variables(struct hs_dwarf_unit *unit, struct hs_hash_map *offsets);

/* Sets the file and line of the variable whose entry is at `offset`, if they are known. */
void hs_dwarf_unit_locate_variable(struct hs_dwarf_unit *unit, uint64_t offset,
                                   struct hs_variable *variable);

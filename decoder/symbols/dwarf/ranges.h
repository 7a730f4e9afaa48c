/*
 * decoder/symbols/dwarf/ranges.h: the addresses that an entry covers.
 *
 * Range lists and address indexes are decoded here, not by libdwarf: the old one applies the wrong
 * bases to split units, and neither tells a list whose code the linker discarded.
 */
#pragma once

#include "decoder/symbols/dwarf/file.h"

/* What the addresses in one unit's entries are relative to. */
struct hs_dwarf_bases {
	unsigned version;
	unsigned offset_bytes;
	uint64_t address;
	struct hs_bytes addresses;  /* The unit's part of .debug_addr. */
	struct hs_bytes lists;      /* What offsets of range lists count from. */
	struct hs_bytes list_table; /* What indexes of range lists look up. */
};

struct hs_dwarf_bases hs_dwarf_bases_of_unit(struct hs_die root);

/* The bases of the split unit in `split` that belongs to `skeleton`. */
struct hs_dwarf_bases hs_dwarf_bases_of_split_unit(struct hs_die skeleton,
                                                   const struct hs_dwarf_file *split);

/* Adds the ranges that hold real code to `index`, each with `value`. */
void hs_die_add_ranges(struct hs_die die, const struct hs_dwarf_bases *bases,
                       struct hs_range_index *index, uint64_t value);

/* The fixed address of a variable, or 0 if it has none. */
uint64_t hs_die_variable_address(struct hs_die die, const struct hs_dwarf_bases *bases);

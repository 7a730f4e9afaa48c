/* decoder/symbols/dwarf/split.h: the units that -gsplit-dwarf leaves in .dwo and .dwp files. */
#pragma once

#include "decoder/symbols/dwarf/file.h"

/*
 * The root of the unit with that id in `elf`, which is a .dwo file or a package of them. If there
 * is one, the caller owes hs_dwarf_file_close() on its `file`.
 */
struct hs_die hs_dwarf_open_split_unit(struct hs_dwarf_context *context, struct hs_elf_file *elf,
                                       uint64_t id);

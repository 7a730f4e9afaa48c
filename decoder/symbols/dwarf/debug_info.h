/*
 * decoder/symbols/dwarf/debug_info.h: files, lines and inlined calls from one module's DWARF.
 *
 * Opening reads each unit's root entry. The rest of a unit is read when an address first falls in
 * it, and a function's inlined calls when one first falls in that function.
 */
#pragma once

#include "decoder/base/string_pool.h"
#include "decoder/symbols/search.h"

struct hs_debug_info;

/*
 * Never NULL. All arguments are borrowed until hs_debug_info_close(). `search` and `module_path`
 * serve to find the further files that the DWARF refers to.
 */
struct hs_debug_info *hs_debug_info_open(struct hs_elf_file *elf, const char *module_path,
                                         struct hs_search *search, struct hs_string_pool *strings);
/* Before any name has been asked for: goes on with these in place of those that it was given. */
void hs_debug_info_move(struct hs_debug_info *info, struct hs_search *search,
                        struct hs_string_pool *strings);
/* Takes NULL. */
void hs_debug_info_close(struct hs_debug_info *info);

/*
 * Fills the empty list with the frames of the instruction at `address`, innermost first, or leaves
 * it empty. Without `name_outermost`, the last frame gets no function.
 */
void hs_debug_info_resolve(struct hs_debug_info *info, uint64_t address, bool name_outermost,
                           struct hs_frame_list *frames);

/* Sets `file` and `line`, if a variable starts at `offset`. Reads units until it finds one. */
void hs_debug_info_locate_variable(struct hs_debug_info *info, struct hs_variable *variable);

/* The first thing that could not be read so far, as a clause about the file; or NULL. */
const char *hs_debug_info_problem(const struct hs_debug_info *info);

/* preload/patch/symbol_lists.h: all the symbols of a module. Call in a critical section. */
#pragma once

#include "common/allocator_entries.h"
#include "preload/base/symbols.h"

/* Those that it exports, from memory. */
struct hs_symbol_list hs_exported_symbols(const struct link_map *module);

/*
 * hs_entries_find() for the executable, by the best symbols that it has: those in its file, those
 * in a debug file that is proved to be its own, or those that it exports.
 */
void hs_entries_find_in_executable(struct hs_found_entries *found, unsigned duties);

/* decoder/symbols/aliases.h: the symbols of functions as a module's files spell them. */
#pragma once

#include "decoder/base/vector.h"
#include "decoder/symbols/symbols.h"

/*
 * All the names, mangled, of the function that holds the call before `offset`. None where the names
 * come from a packed trace. The caller frees the vector.
 */
hs_word_list hs_symbol_module_aliases(struct hs_symbol_module *module, uint64_t offset);

/* Does `accepts` take the demangled name of any of its functions? */
bool hs_symbol_module_has_function(struct hs_symbol_module *module,
                                   bool (*accepts)(const char *name, const void *context),
                                   const void *context);

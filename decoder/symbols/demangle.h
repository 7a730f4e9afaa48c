/* decoder/symbols/demangle.h: the linker's names as the programmer wrote them. */
#pragma once

#include "decoder/base/string_pool.h"

/*
 * Demangles C++ and both kinds of Rust name, and drops what compilers and linkers append to any
 * name (".constprop.0", ".cold", "@@GLIBC_2.2.5"). Return types are left out, so that a name comes
 * first. What cannot be demangled is returned as it is.
 */
const char *hs_demangle(struct hs_string_pool *pool, const char *symbol);

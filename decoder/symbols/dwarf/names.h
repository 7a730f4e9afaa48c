/* decoder/symbols/dwarf/names.h: the qualified names of functions. */
#pragma once

#include "decoder/symbols/dwarf/file.h"

/* Of a function, or of the function that an inlined call calls. Pooled, or NULL. */
const char *hs_die_function_name(struct hs_die die);

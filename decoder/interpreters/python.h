/* decoder/interpreters/python.h: CPython's line tables, and which native code is its own. */
#pragma once

#include "decoder/interpreters/language_info.h"

extern const struct hs_language_info hs_python;

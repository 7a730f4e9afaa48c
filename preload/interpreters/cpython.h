/* preload/interpreters/cpython.h: the frames of CPython 3.9 to 3.14. */
#pragma once

#include "preload/interpreters/reader.h"

extern HS_HIDDEN const struct hs_interpreter_reader hs_cpython_reader;

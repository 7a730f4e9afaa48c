/* decoder/cli/library.h: finding the libheapscribe.so that belongs to this executable. */
#pragma once

#include "decoder/base/error.h"

/* Its absolute path, which the caller frees; NULL on failure. */
char *hs_library_find(struct hs_error *err);

/* decoder/cli/run/program.h: whether LD_PRELOAD can reach a program. */
#pragma once

#include "decoder/base/error.h"

/*
 * The file that execvp() would run, which the caller frees; NULL with errno set if there is none.
 */
char *hs_program_find(const char *name);

/* Fails with why not and what to do. A file that cannot be read gets the benefit of the doubt. */
bool hs_program_is_traceable(const char *path, struct hs_error *err);

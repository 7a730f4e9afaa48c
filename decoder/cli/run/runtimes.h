/* decoder/cli/run/runtimes.h: what `run` does for programs in Python, JavaScript and Java. */
#pragma once

#include "common/settings.h"

/*
 * Sets the variables that the settings call for, and says which flags the program lacks for whole
 * stacks. `path` is the program's file, and `arguments` ends with NULL.
 */
void hs_runtimes_prepare(const struct hs_settings *settings, const char *path,
                         const char *const *arguments);

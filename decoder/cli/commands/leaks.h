/* decoder/cli/commands/leaks.h: what `run --leaks` shares with `leaks`. */
#pragma once

#include "decoder/cli/command.h"

bool hs_write_leaks_of(struct hs_invocation *call, const char *path, struct hs_error *err);

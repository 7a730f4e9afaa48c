/* decoder/cli/commands/leaks.h: what `run --leaks` shares with `leaks`. */
#pragma once

#include "decoder/cli/command.h"

/* For the invocation's `traces`. */
bool hs_write_leaks(struct hs_invocation *call, struct hs_error *err);

/* decoder/cli/target.h: the operand PID|TRACE. */
#pragma once

#include "decoder/base/error.h"

/* A word of digits is a pid. Returns the trace's path, for the caller to free, or NULL. */
char *hs_target_path(const char *word, struct hs_error *err);

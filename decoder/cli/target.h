/* decoder/cli/target.h: the operand PID|TRACE. */
#pragma once

#include "decoder/base/error.h"

/* A word of digits is a pid. 0 for any other. */
uint32_t hs_target_pid(const char *word);

/* Returns the trace's path, for the caller to free, or NULL. */
char *hs_target_path(const char *word, struct hs_error *err);

/* decoder/trace/locate.h: from a running process to the trace that it writes. */
#pragma once

#include "decoder/base/error.h"

/*
 * Returns a path for the caller to free, or NULL. It leads through /proc if the file has been
 * deleted, or lies in a container.
 */
char *hs_trace_locate(uint32_t pid, struct hs_error *err);

/* decoder/cli/attach/load.h: getting libheapscribe.so into another process. */
#pragma once

#include "decoder/cli/attach/filters.h"
#include "decoder/cli/attach/safe_moment.h"

/*
 * Has it load the file at `path`, or a copy in memory where it cannot reach that. `*pause_us` is
 * raised to the longest that a thread was held up.
 */
bool hs_library_load(struct hs_safety *safety, const struct hs_tracee_filters *filters,
                     const char *path, uint64_t *pause_us, struct hs_error *err);

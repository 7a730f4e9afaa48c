/* decoder/cli/attach/executable.h: the allocator in another process's executable. */
#pragma once

#include "common/allocator_entries.h"
#include "decoder/cli/attach/tracee.h"
#include "decoder/symbols/types.h"

/*
 * By the symbols of its file, or of a debug file that is proved to be its own. That is looked for
 * on this machine, and then in the process's root.
 */
void hs_tracee_find_entries(const struct hs_tracee *tracee, struct hs_symbol_options options,
                            struct hs_found_entries *found);

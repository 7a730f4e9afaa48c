/*
 * decoder/cli/attach/code.h: writing the patches that the library has prepared, and undoing them.
 *
 * All threads stand still meanwhile. Any part of the patches works without the others.
 */
#pragma once

#include "common/attachment.h"
#include "decoder/cli/attach/safe_moment.h"

typedef HS_VECTOR(struct hs_patch) hs_patch_list;

/* `*pause_us` is for the longest that the threads stood. */
bool hs_code_patch(const struct hs_safety *safety, const hs_patch_list *patches, uint64_t *pause_us,
                   struct hs_error *err);
bool hs_code_restore(const struct hs_tracee *tracee, const hs_patch_list *patches,
                     uint64_t *pause_us, struct hs_error *err);

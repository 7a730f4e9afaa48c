/* decoder/query/leaks.h: the leaks of an input, be it one snapshot or those of a whole run. */
#pragma once

#include "decoder/graph/leaks.h"
#include "decoder/query/snapshot.h"

/* Shown each snapshot's input while its graph is open. May be NULL. */
typedef void hs_snapshot_visitor(void *context, const struct hs_input *input);

/*
 * In a merged input, an image that called exec is passed over, and any other trace without a usable
 * snapshot is left out. Fails if none is left. Free `leaks` even then.
 */
bool hs_input_leaks(struct hs_input *input, struct hs_leaks *leaks, hs_snapshot_visitor *visit,
                    void *context, struct hs_error *err);

#define hs_auto_leaks __attribute__((cleanup(hs_leaks_free)))

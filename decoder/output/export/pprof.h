/* decoder/output/export/pprof.h: followed traces as the heap profile that a Go program serves. */
#pragma once

#include "decoder/query/followed.h"

/* Merges those that have caught up. It is dated now, and has no command line. */
void hs_write_current_pprof(FILE *out, const struct hs_followed *followed);

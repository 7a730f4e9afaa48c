/* decoder/cli/run/end_record.h: noting in a trace the ending that its process could not record. */
#pragma once

#include "common/process_record.h"
#include "decoder/base/error.h"

/*
 * Appends an END block to the trace of a dead process, in place of a torn last block if there is
 * one. Changes nothing if the trace is damaged, or already tells how it ended.
 */
bool hs_trace_append_end(const char *path, struct hs_end_record end, struct hs_error *err);

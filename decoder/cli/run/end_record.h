/* decoder/cli/run/end_record.h: noting in a trace the signal that its process could not record. */
#pragma once

#include "decoder/base/error.h"

/*
 * Appends an END block to the trace of a dead process, in place of a torn last block if there is
 * one. Changes nothing if the trace is damaged, or if its image had been replaced by exec.
 */
bool hs_trace_append_signal(const char *path, int signal, uint64_t time_us, struct hs_error *err);

/* decoder/output/process.h: which process a trace is of, and how it ended. */
#pragma once

#include "decoder/output/json.h"
#include "decoder/output/printer.h"
#include "decoder/replay/replay.h"

/* The caller frees these two. */

/* The command line, quoted as for a shell. */
char *hs_command_text(const struct hs_process_record *process);
/* Completes "The process ...", as in "exited with status 0". */
char *hs_ending_text(const struct hs_ending *ending);

/* Did it exit with status 0, or exec? */
bool hs_ending_is_unremarkable(const struct hs_ending *ending);

/* Two lines: the command; then the pid, how the process ended, and when. */
void hs_print_process(const struct hs_printer *out, const struct hs_process_record *process,
                      const struct hs_ending *ending, uint64_t duration_us);

/* The members "trace", "process", "complete", "ending", "sampled" and "sample_bytes". */
void hs_json_process_members(struct hs_json *json, const struct hs_replay *replay,
                             const struct hs_ending *ending);

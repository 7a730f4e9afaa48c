/* decoder/output/preamble.h: what every answer begins with: the process, the range and the caveats.
 */
#pragma once

#include "decoder/output/json/json.h"
#include "decoder/output/text/printer.h"
#include "decoder/query/caveats.h"

/* All of it. For a command that asks about a snapshot, it names that in place of the range. */
void hs_print_preamble(const struct hs_printer *out, const struct hs_input *input);
void hs_json_preamble_members(struct hs_json *json, const struct hs_input *input);

/* Its parts. */

/* The command line, quoted as for a shell. The caller frees it. */
char *hs_command_text(const struct hs_process_record *process);
/* Did it exit with status 0, or exec? */
bool hs_ending_is_unremarkable(const struct hs_ending *ending);

/* The command; then the pid, how the process ended, and when; then the caveats. */
void hs_print_process(const struct hs_printer *out, const struct hs_input *input,
                      uint64_t duration_us);
void hs_print_caveats(const struct hs_printer *out, const struct hs_input *input);

/* "trace", "process", "complete", "ending", "sampled", "sample_bytes" and "caveats". */
void hs_json_process_members(struct hs_json *json, const struct hs_input *input);
void hs_json_caveats(struct hs_json *json, const char *key, const struct hs_input *input);
/* "pid", "ppid", "command" and "executable". */
void hs_json_command_members(struct hs_json *json, const struct hs_process_record *process);
void hs_json_ending(struct hs_json *json, const struct hs_ending *ending);

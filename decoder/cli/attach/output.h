/* decoder/cli/attach/output.h: the trace of a process that cannot open it where we want it. */
#pragma once

#include "decoder/cli/attach/tracee.h"

/* Whether a path means the same file to the process, and it has the same right to create it. */
bool hs_tracee_shares_our_files(const struct hs_tracee *tracee);

/*
 * Opens what `output`, a value of HEAPSCRIBE_OUTPUT, means for the process, as the library would.
 * For a new file, the caller frees `*path`; for a stream that stays NULL. Returns -1 on failure.
 */
int hs_output_open_for(const char *output, const char *program, pid_t pid, char **path,
                       struct hs_error *err);

/* Writes `fd` to the socket that the process has under `socket_number`. */
bool hs_output_send(const struct hs_tracee *tracee, int socket_number, int fd,
                    struct hs_error *err);

/* decoder/cli/attach/request.h: what the library is told about a process, and about the settings.
 */
#pragma once

#include "common/attachment.h"
#include "decoder/cli/attach/filters.h"

/* Fills in all but `run_id` and `in_executable`. The settings are this process's variables. */
bool hs_request_describe(struct hs_attachment_request *request, const struct hs_tracee *tracee,
                         const struct hs_tracee_filters *filters, struct hs_error *err);

/* HEAPSCRIBE_OUTPUT, or its default. */
const char *hs_requested_output(void);

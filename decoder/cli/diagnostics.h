/*
 * decoder/cli/diagnostics.h: all that goes to stderr.
 *
 * A message's first line says what happened; further lines say why and what to do.
 */
#pragma once

#include "decoder/base/error.h"

void hs_print_error(const struct hs_error *err);
void hs_print_warning(const char *format, ...) HS_PRINTF(1, 2);
void hs_print_note(const char *format, ...) HS_PRINTF(1, 2);

/* Prints what lower layers warn of. */
extern const struct hs_warner hs_stderr_warner;

/*
 * Says how far `activity` has come, on a terminal only and once the work has proved long. `total`
 * is 0 if it is not known. Each call reads the clock. NULL clears the line.
 */
void hs_progress_show(const char *activity, uint64_t done_bytes, uint64_t total_bytes);
void hs_progress_clear(void);

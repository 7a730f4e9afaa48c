/* preload/base/log.h: the library's messages on stderr. Call in a critical section. */
#pragma once

#include "common/settings.h"

/*
 * Notes which file descriptor 2 is. If the program later puts another file there, nothing is
 * printed, because that file is the program's own.
 */
void hs_log_start(enum hs_log_level level);

void hs_log_warn(const char *format, ...) HS_PRINTF(1, 2);
void hs_log_debug(const char *format, ...) HS_PRINTF(1, 2);

/* Like strerror, but never translates, so it neither locks nor allocates. */
const char *hs_errno_text(int number);

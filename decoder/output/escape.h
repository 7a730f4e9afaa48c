/* decoder/output/escape.h: making users' text safe to show. The caller frees each result. */
#pragma once

#include "common/base.h"

/* Control codes, newlines among them, and bytes that are not UTF-8 become \xNN. */
char *hs_escape(const char *text);

/* How many columns the escaped text takes in a terminal. */
size_t hs_columns(const char *text);

/* The escaped text, with "..." for its middle if it would take more than `columns`. */
char *hs_escape_to_fit(const char *text, size_t columns);

/* One word of a command that the user may paste into a shell. */
char *hs_shell_quote(const char *word);
char *hs_shell_join(const char *const *words, size_t count);

/* decoder/interpreters/language.h: the languages whose frames a trace may have. */
#pragma once

#include "decoder/interpreters/language_info.h"

/* These give NULL for one that is not known, and for NULL. */
const struct hs_language_info *hs_language_with_id(uint64_t id);
const struct hs_language_info *hs_language_named(const char *name);
const struct hs_language_info *hs_language_of_module(const char *module);

/* Whether the native module or function is any interpreter's own. */
bool hs_is_interpreters_module(const char *path);
bool hs_is_interpreters_function(const char *name);

/* Caveats, in whole sentences; NULL if there is none. */

/* Why stacks lack the interpreter's frames. The caller frees it. */
char *hs_interpreter_unread(const struct hs_interpreter_note *note);
/* Which of its objects are not seen as blocks. */
const char *hs_interpreter_unseen(const struct hs_interpreter_note *note);

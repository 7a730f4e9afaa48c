/*
 * preload/interpreters/codes.h: the code objects that the trace has a note for.
 *
 * A code object leaves the set when it dies, so the next one at its address gets a note of its
 * own. The set has a fixed size. One that is pushed out is only written again.
 */
#pragma once

#include <stdatomic.h>

#include "preload/base/types.h"

/* Rises whenever a code object leaves the set. While it stays, what was there is still there. */
extern HS_HIDDEN _Atomic uint64_t hs_code_departures;

/* These two take no lock. */
bool hs_code_is_written(uint64_t code);
void hs_code_died(uint64_t code);

/* These need HS_LOCK_MODULES. */
void hs_code_mark_written(uint64_t code);
void hs_codes_forget(void);

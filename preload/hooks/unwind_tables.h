/*
 * preload/hooks/unwind_tables.h: hearing of the unwind data that a program registers for its code.
 *
 * A C program has no __register_frame, and must not find one of ours. So the symbols of the module
 * that defines it are redirected instead (modules/redirect.h).
 */
#pragma once

#include "preload/modules/redirect.h"

/* Call these in a critical section. */

/* Redirects them in the modules that are loaded already. */
void hs_unwind_tables_start(void);

/* For the modules that come and go afterwards. */
void hs_unwind_tables_after_load(const struct link_map *module);
void hs_unwind_tables_after_unload(struct hs_address_range module);

/*
 * preload/hooks/native.h: the functions that only some allocators have.
 *
 * Their hooks are not exported, so a program that probes for one finds what it would untraced. A
 * module that defines them has its symbols redirected instead (modules/redirect.h).
 */
#pragma once

#include "preload/modules/redirect.h"

/* Call these in a critical section. */

/* Redirects them in the modules that are loaded already. */
void hs_native_start(void);

/* For the modules that come and go afterwards. */
void hs_native_after_load(const struct link_map *module);
void hs_native_after_unload(struct hs_address_range module);

/*
 * preload/hooks/threads.h: pthread_create, also in a process that began without libpthread.
 *
 * Before glibc 2.34 that is a library of its own. Where the program has not loaded it, the hook of
 * pthread_create is hidden (start/early.c). If a plugin brings it, its symbol is redirected.
 */
#pragma once

#include "preload/modules/redirect.h"

/* Call these in a critical section. */
void hs_threads_after_load(const struct link_map *module);
void hs_threads_after_unload(struct hs_address_range module);

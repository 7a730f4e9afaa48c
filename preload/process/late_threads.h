/*
 * preload/process/late_threads.h: threads in a process that began without libpthread.
 *
 * Before glibc 2.34 that is a library of its own. Where the program has not loaded it, the hook of
 * pthread_create is hidden (process/early.h). If a plugin brings it, its symbol is redirected.
 */
#pragma once

#include "preload/modules/redirect.h"

/* hooks/changes.c defines this. */
extern HS_HIDDEN struct hs_redirection hs_thread_hook;

/* Call these while aside. */
void hs_late_threads_after_load(const struct link_map *module);
void hs_late_threads_after_unload(struct hs_range module);

/* For the hook, while hs_next.pthread_create is NULL: sets that, and says whether it could. */
bool hs_late_threads_start(void);

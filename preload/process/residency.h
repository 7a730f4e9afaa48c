/*
 * preload/process/residency.h: which pages are resident, for areas.c, which holds the lock.
 *
 * It asks /proc/self/pagemap. mincore() would need no descriptor, but systemd's usual filter for
 * services kills a process that calls it.
 */
#pragma once

#include "preload/process/entry_batch.h"

/* Needs no lock. Both sides of a fork call it. */
void hs_residency_after_fork(void);

void hs_residency_forget(void);

/* Starts a scan. */
void hs_residency_begin(void);

/*
 * Reads some of the pages from `page` up to `end`, which lie above all that the scan has read, and
 * adds the windows that have changed to `batch`. Returns how many it read: 0 on failure.
 */
uint64_t hs_residency_read(struct hs_entry_batch *batch, uint64_t page, uint64_t end);

/* Call before the thread goes back to the program. */
void hs_residency_rest(void);

void hs_residency_end(struct hs_entry_batch *batch);

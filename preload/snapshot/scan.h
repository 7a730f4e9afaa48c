/* preload/snapshot/scan.h: writes the blocks of a snapshot. */
#pragma once

#include "common/snapshot.h"
#include "preload/snapshot/thread_state.h"

/*
 * Reads the note's `serial` and `has_contents`, and sets what the search has found. `own` is
 * the calling thread. Call in a critical section, with the world stopped.
 */
void hs_scan_memory(struct hs_snapshot_note *note, const struct hs_thread_state *own);

/*
 * preload/snapshot/snapshot.h: when snapshots are taken.
 *
 * Call none of these while aside.
 */
#pragma once

#include "common/process_record.h"

/* Call from the constructor. It installs the handler of HEAPSCRIBE_SIGNAL. */
void hs_snapshot_start(void);

/* For the program's call. Inside an event, which takes a signal handler, it waits for its end. */
void hs_snapshot_request(const char *name);

/*
 * Takes the one that HEAPSCRIBE_SNAPSHOT asks for, if this is such an ending. Before an exec it
 * waits for any that is under way, and lets none begin until the exec has failed.
 */
void hs_snapshot_at_ending(enum hs_end_reason reason);

/*
 * For the slow way into an event: waits for another thread's snapshot, and takes one that was put
 * off or that `heapscribe ctl` has asked for.
 */
void hs_snapshot_checkpoint(void);

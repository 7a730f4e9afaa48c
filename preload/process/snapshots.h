/*
 * preload/process/snapshots.h: when snapshots are taken.
 *
 * Call none but the first in a critical section.
 */
#pragma once

#include <signal.h>

#include "common/process_record.h"

/* Registers the callbacks through which snapshots are served. Call before the first event. */
void hs_snapshot_start(void);

/* Call from the constructor. It installs the handler of HEAPSCRIBE_SIGNAL. */
void hs_snapshot_install_users_signal(void);

/*
 * For the program's call. If a signal handler makes it inside an event, the snapshot is postponed
 * until that event has ended.
 */
void hs_snapshot_request(const char *name);

/*
 * Takes the one that HEAPSCRIBE_SNAPSHOT asks for, if this is such an ending. Before an exec it
 * waits for any that is under way, and lets none begin until the exec has failed.
 */
void hs_snapshot_at_ending(enum hs_end_reason reason);

/* A handler that takes the snapshot at exit, and then ends the process by that signal. */
void hs_snapshot_on_fatal_signal(int number, siginfo_t *info, void *context);

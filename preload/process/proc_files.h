/*
 * preload/process/proc_files.h: the files of /proc/self that are read again and again.
 *
 * An open file keeps /proc from being unmounted, so each is opened only for the moment of reading.
 * That will not do beside other threads, which could notice the descriptor, nor in a process that
 * has lost the right or the way to open them. Just before that comes about, they are kept open.
 */
#pragma once

#include "preload/base/descriptor.h"

/* Call in a critical section. */
void hs_proc_files_keep(void);

/* The same from a hook, before the program starts a thread or gives up a right. */
void hs_proc_files_keep_from_hook(void);

/* Both need HS_LOCK_TRACE, which must be held from one to the other. -1 if it cannot be opened. */
int hs_proc_file_open(enum hs_kept which);
void hs_proc_file_close(enum hs_kept which, int fd);

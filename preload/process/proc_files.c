#include "preload/process/proc_files.h"

#include <string.h>
#include <sys/prctl.h>

#include "preload/base/libc.h"
#include "preload/base/lock.h"
#include "preload/process/process.h"
#include "preload/record/trace.h"

#define FOLDER "/proc/self"

/* Linux has had open_tree since 5.2, under one number on every processor. */
enum {
	OPEN_TREE = 428,
	OPEN_TREE_COPY = 1
};

static const char *const paths[HS_KEPT_COUNT] = {
	[HS_KEPT_STATM] = FOLDER "/statm",
	[HS_KEPT_MAPS] = FOLDER "/maps",
	[HS_KEPT_PAGEMAP] = FOLDER "/pagemap",
};

static uint32_t kept_in_generation;

/*
 * A process that could unmount /proc can also make a copy of that mount, which is in no one's way.
 * A filter that we have not seen may kill for the attempt, as systemd's usual one does.
 */
static int open_folder(void)
{
	long fd = hs_syscall(SYS_prctl, PR_GET_SECCOMP) == 0
	                  ? hs_syscall(OPEN_TREE, AT_FDCWD, FOLDER, OPEN_TREE_COPY | O_CLOEXEC)
	                  : -1;
	return fd >= 0 ? (int)fd : hs_sys_open(FOLDER, O_PATH | O_DIRECTORY, 0);
}

void hs_proc_files_keep(void)
{
	if (!hs_trace_is_open() || hs_process_is_vfork_child())
		return;

	int folder = -1;
	hs_lock(HS_LOCK_TRACE);
	for (enum hs_kept which = 0; which < HS_KEPT_COUNT; which++) {
		if (!paths[which] || hs_kept_get(which) >= 0)
			continue;
		/* One that could not be opened before is not worth another try. */
		if (kept_in_generation == hs_process_generation && !hs_kept_fds[which])
			continue;
		folder = folder < 0 ? open_folder() : folder;
		hs_kept_open(which, folder, basename(paths[which]));
	}
	if (folder >= 0)
		hs_sys_close(folder);
	kept_in_generation = hs_process_generation;
	hs_unlock(HS_LOCK_TRACE);
}

static void keep(void *unused)
{
	(void)unused;
	hs_proc_files_keep();
}

void hs_proc_files_keep_from_hook(void)
{
	/* A child that shares our memory may have no usable TLS, as in Chromium's sandbox. */
	if (hs_process_ready() && kept_in_generation != hs_process_generation &&
	    !hs_process_is_vfork_child())
		hs_run_critical(NULL, keep, NULL);
}

int hs_proc_file_open(enum hs_kept which)
{
	int fd = hs_kept_get(which);
	bool is_alone = kept_in_generation != hs_process_generation || hs_is_single_threaded();
	return fd < 0 && is_alone ? hs_sys_open(paths[which], O_RDONLY, 0) : fd;
}

void hs_proc_file_close(enum hs_kept which, int fd)
{
	if (fd >= 0 && (fd != hs_kept_fds[which] || fd == 0))
		hs_sys_close(fd);
}

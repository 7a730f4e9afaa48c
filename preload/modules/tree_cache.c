#include "preload/modules/tree_cache.h"

#include <inttypes.h>
#include <string.h>

#include "common/settings.h"
#include "preload/base/critical_section.h"
#include "preload/base/descriptor.h"
#include "preload/base/libc.h"
#include "preload/base/lock.h"

static int cache = -1;
static char link_path[48];
static char link_target[64];

int hs_tree_cache_create(uint64_t run_id)
{
	char name[48];
	hs_libc.snprintf(name, sizeof(name), HS_TREE_CACHE_NAME, run_id);
	int fd = (int)hs_syscall(SYS_memfd_create, name, MFD_CLOEXEC);
	if (fd < 0)
		return 0;
	hs_syscall(SYS_fchmod, fd, 0600);

	hs_lock(HS_LOCK_TRACE);
	hs_kept_set(HS_KEPT_TREE_CACHE, fd);
	hs_unlock(HS_LOCK_TRACE);
	hs_sys_close(fd);
	return hs_kept_fds[HS_KEPT_TREE_CACHE];
}

void hs_tree_cache_locate(uint64_t run_id, pid_t owner, int owners_fd)
{
	hs_libc.snprintf(link_path, sizeof(link_path), "/proc/%d/fd/%d", owner, owners_fd);
	hs_libc.snprintf(link_target, sizeof(link_target),
	                 "/memfd:" HS_TREE_CACHE_NAME " (deleted)", run_id);
}

static bool leads_to_cache(const char *path)
{
	char target[sizeof(link_target)] = "";
	hs_syscall(SYS_readlinkat, AT_FDCWD, path, target, sizeof(target) - 1);
	return *target && strcmp(target, link_target) == 0;
}

bool hs_tree_cache_open(void)
{
	/* The number may have come to mean a file of the program's, so pin it before looking. */
	int pinned = hs_sys_open(link_path, O_PATH, 0);
	if (pinned < 0)
		return false;

	char path[48];
	hs_libc.snprintf(path, sizeof(path), "/proc/self/fd/%d", pinned);
	cache = leads_to_cache(path) ? hs_sys_open(path, O_RDWR, 0) : -1;
	hs_sys_close(pinned);
	return cache >= 0;
}

void hs_tree_cache_close(void)
{
	if (cache >= 0)
		hs_sys_close(cache);
	cache = -1;
}

bool hs_tree_cache_read(void *bytes, size_t size, uint64_t offset)
{
	return cache >= 0 && hs_syscall(SYS_pread64, cache, bytes, size, offset) == (long)size;
}

void hs_tree_cache_write(const void *bytes, size_t size, uint64_t offset)
{
	if (cache >= 0)
		hs_critical_write(cache, &(struct iovec){ (void *)bytes, size }, 1,
		                  (int64_t)offset);
}

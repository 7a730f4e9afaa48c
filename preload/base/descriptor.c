#include "preload/base/descriptor.h"

#include "preload/base/lock.h"

/* A higher number would make the kernel's table, which each fork copies, larger. */
enum {
	HIGHEST_START = 4096,
	USUAL_LIMIT = 1024,
};

_Atomic int hs_kept_fds[HS_KEPT_COUNT];

static struct hs_file_id kept_ids[HS_KEPT_COUNT];

struct hs_file_id hs_file_id_of(int fd)
{
	struct stat status;
	if (!hs_sys_fstat(fd, &status))
		return (struct hs_file_id){ 0 };
	return (struct hs_file_id){ status.st_dev, status.st_ino };
}

bool hs_file_id_matches(struct hs_file_id id, int fd)
{
	struct hs_file_id now = hs_file_id_of(fd);
	return id.inode && id.inode == now.inode && id.device == now.device;
}

static int duplicate_from(int fd, rlim_t lowest)
{
	return (int)hs_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);
}

/* Above its limit, the program can neither be given the number nor run short because of it. */
static int duplicate_above_limit(int fd, struct rlimit limit)
{
	if (limit.rlim_cur > HIGHEST_START || limit.rlim_cur >= limit.rlim_max ||
	    !hs_sys_set_limit(RLIMIT_NOFILE, (struct rlimit){ limit.rlim_max, limit.rlim_max }))
		return -1;
	/* A program that has lowered its limit may still ask about the numbers just above it. */
	int copy = duplicate_from(fd, HS_MAX(limit.rlim_cur, USUAL_LIMIT));
	if (copy < 0)
		copy = duplicate_from(fd, HS_MAX(limit.rlim_cur, STDERR_FILENO + 1));
	hs_sys_set_limit(RLIMIT_NOFILE, limit);
	return copy;
}

static int duplicate_high(int fd)
{
	struct rlimit limit = hs_sys_get_limit(RLIMIT_NOFILE);
	int copy = duplicate_above_limit(fd, limit);

	rlim_t top = HS_MIN(limit.rlim_cur, HIGHEST_START);
	for (rlim_t room = HS_KEPT_COUNT; copy < 0 && room + STDERR_FILENO < top; room *= 2)
		copy = duplicate_from(fd, top - room);
	return copy >= 0 ? copy : duplicate_from(fd, STDERR_FILENO + 1);
}

bool hs_kept_set(enum hs_kept which, int fd)
{
	HS_ASSERT(hs_holds_lock(HS_LOCK_TRACE));
	int copy = duplicate_high(fd);
	if (copy < 0)
		return false;
	kept_ids[which] = hs_file_id_of(copy);
	hs_kept_fds[which] = copy;
	return true;
}

void hs_kept_open(enum hs_kept which, int folder_fd, const char *name)
{
	hs_kept_fds[which] = 0;
	int fd = (int)hs_syscall(SYS_openat, folder_fd, name, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		hs_kept_set(which, fd);
		hs_sys_close(fd);
	}
}

int hs_kept_get(enum hs_kept which)
{
	HS_ASSERT(hs_holds_lock(HS_LOCK_TRACE));
	int fd = hs_kept_fds[which];
	if (fd && hs_file_id_matches(kept_ids[which], fd))
		return fd;
	return -1;
}

static void give_up(enum hs_kept which)
{
	int fd = hs_kept_get(which);
	hs_kept_fds[which] = 0;
	if (fd >= 0)
		hs_sys_close(fd);
}

void hs_kept_vacate(int fd)
{
	for (enum hs_kept which = 0; which < HS_KEPT_COUNT; which++) {
		if (hs_kept_fds[which] != fd)
			continue;
		if (hs_kept_get(which) == fd && hs_kept_set(which, fd))
			hs_sys_close(fd);
		else
			give_up(which);
	}
}

void hs_kept_close_all(void)
{
	for (enum hs_kept which = 0; which < HS_KEPT_COUNT; which++)
		give_up(which);
}

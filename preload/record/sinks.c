#include "preload/record/sinks.h"

#include "preload/base/critical_section.h"
#include "preload/base/descriptor.h"
#include "preload/base/libc.h"
#include "preload/base/lock.h"

static struct hs_sink the_sink;
static const char *file_path;
static struct hs_file_id file_id;
static pid_t file_owner;

static bool count_parts(struct hs_sink *sink, const struct iovec *parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sink->written_bytes += parts[i].iov_len;
	return true;
}

static struct hs_sink *keep(int fd)
{
	hs_lock(HS_LOCK_TRACE);
	bool is_kept = hs_kept_set(HS_KEPT_TRACE, fd);
	hs_unlock(HS_LOCK_TRACE);
	return is_kept ? &the_sink : NULL;
}

/* Give the result back with release_file(). */
static int acquire_file(void)
{
	int fd = hs_kept_get(HS_KEPT_TRACE);
	if (fd >= 0)
		return fd;

	fd = hs_sys_open(file_path, O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0);
	if (fd >= 0 && !hs_file_id_matches(file_id, fd)) {
		hs_sys_close(fd);
		errno = ESTALE;
		return -1;
	}
	/* A vfork child shares our memory but not our descriptors. */
	if (fd >= 0 && hs_sys_getpid() == file_owner && hs_kept_set(HS_KEPT_TRACE, fd)) {
		hs_sys_close(fd);
		return hs_kept_fds[HS_KEPT_TRACE];
	}
	return fd;
}

static void release_file(int fd)
{
	HS_KEEP_ERRNO;
	if (fd != hs_kept_fds[HS_KEPT_TRACE])
		hs_sys_close(fd);
}

static bool write_file(struct hs_sink *sink, const struct iovec *parts, size_t count)
{
	int fd = acquire_file();
	if (fd < 0)
		return false;

	bool written = hs_critical_write(fd, parts, count, (int64_t)sink->written_bytes);
	if (!written) {
		/* Half a block would hide any that follows. */
		HS_KEEP_ERRNO;
		hs_syscall(SYS_ftruncate, fd, sink->written_bytes);
	}
	release_file(fd);
	return written && count_parts(sink, parts, count);
}

bool hs_file_write_at(uint64_t offset, const struct iovec *parts, size_t count)
{
	int fd = acquire_file();
	if (fd < 0)
		return false;
	bool written = hs_critical_write(fd, parts, count, (int64_t)offset);
	release_file(fd);
	return written;
}

void *hs_file_map_at(uint64_t offset, size_t size)
{
	int fd = acquire_file();
	if (fd < 0)
		return NULL;

	uint64_t lead = offset % HS_PAGE_BYTES;
	char *pages = hs_sys_mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
	                          (off_t)(offset - lead));
	release_file(fd);
	return pages == MAP_FAILED ? NULL : pages + lead;
}

static void *map_file_end(struct hs_sink *sink, size_t size)
{
	return hs_file_map_at(sink->written_bytes - size, size);
}

struct hs_sink *hs_file_sink(int fd, const char *path)
{
	file_path = path;
	file_id = hs_file_id_of(fd);
	file_owner = hs_sys_getpid();
	the_sink = (struct hs_sink){ .write = write_file, .map_last = map_file_end };
	keep(fd);
	return &the_sink;
}

static bool write_stream(struct hs_sink *sink, const struct iovec *parts, size_t count)
{
	int fd = hs_kept_get(HS_KEPT_TRACE);
	if (fd < 0) {
		errno = EBADF;
		return false;
	}

	hs_critical_wait_begin();
	bool written = hs_critical_write(fd, parts, count, -1);
	hs_critical_wait_end();
	return written && count_parts(sink, parts, count);
}

struct hs_sink *hs_stream_sink(int fd)
{
	the_sink = (struct hs_sink){ .write = write_stream };
	return keep(fd);
}

struct hs_sink *hs_null_sink(void)
{
	the_sink = (struct hs_sink){ .write = count_parts };
	return &the_sink;
}

#include "decoder/trace/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "decoder/base/clock.h"
#include "decoder/base/memory.h"
#include "decoder/base/same_file.h"
#include "decoder/trace/locate.h"

enum {
	POLL_US = 1000,
	POLLS_PER_LOOK_AT_PROCESS = 100,
	/* Controllers hold the lock for microseconds, but any reader of the file can take it. */
	LOCK_PATIENCE_US = 5 * 1000 * 1000,
};

static const struct hs_open_options file_only = { .regular_only = true };

static bool fail_as_ended(const struct hs_remote *remote, struct hs_error *err)
{
	return hs_fail(
		err,
		"the process of '%s' has ended\n"
		"Process %u has exited, was killed, has called exec, was detached from, or is not "
		"on this machine.",
		hs_trace_path(remote->trace), hs_trace_process(remote->trace)->pid);
}

static bool fail_as_stopped(const struct hs_remote *remote, struct hs_error *err)
{
	return hs_fail(err,
	               "the tracer of process %u has stopped, and takes no requests\n"
	               "'heapscribe report' on its trace tells why.",
	               remote->pid);
}

static bool fail_as_copy(const struct hs_remote *remote, struct hs_error *err)
{
	return hs_fail(err,
	               "'%s' is not a file that process %u has mapped\n"
	               "It is a copy, or was written through a pipe. Name the process by its pid.",
	               hs_trace_path(remote->trace), remote->pid);
}

/* Whether the process writes to another file than this one. If /proc does not say, assume not. */
static bool is_copy(const struct hs_remote *remote)
{
	struct hs_error unused;
	struct stat ours, theirs;
	hs_auto_free char *path = hs_trace_locate(remote->pid, &unused);
	return path && stat(path, &theirs) == 0 && fstat(remote->fd, &ours) == 0 &&
	       !hs_is_same_file(&ours, &theirs);
}

/* The block that follows the PROCESS block. Its `stored` is not to be used. */
static bool read_second_block(const char *path, struct hs_stored_block *block)
{
	struct hs_error unused;
	struct hs_block_reader *reader = hs_block_reader_open(path, file_only, &unused);
	if (!reader)
		return false;
	bool is_read = true;
	for (int count = 0; is_read && count < 2; count++)
		is_read = hs_block_reader_next(reader, block) == HS_BLOCK_READ;
	hs_block_reader_close(reader);
	return is_read;
}

static bool map_control_block(struct hs_remote *remote, bool will_send, struct hs_error *err)
{
	const char *path = hs_trace_path(remote->trace);
	struct hs_stored_block block;
	if (!read_second_block(path, &block))
		return fail_as_copy(remote, err);
	if (block.header.kind == HS_BLOCK_END)
		return fail_as_stopped(remote, err);

	uint64_t end = hs_stored_block_end(&block);
	uint64_t start = end - block.header.stored_bytes;
	if (block.header.kind != HS_BLOCK_CONTROL ||
	    block.header.stored_bytes < sizeof(struct hs_control) ||
	    start % _Alignof(struct hs_control) || end > hs_remote_trace_bytes(remote) ||
	    hs_trace_packing(remote->trace)->flags)
		return fail_as_copy(remote, err);

	void *mapping = mmap(NULL, end, PROT_READ | (will_send ? PROT_WRITE : 0), MAP_SHARED,
	                     remote->fd, 0);
	if (mapping == MAP_FAILED)
		return hs_fail(err, "cannot map '%s': %s", path, strerror(errno));
	remote->mapping = mapping;
	remote->mapping_bytes = end;
	remote->control = (void *)((char *)mapping + start);
	if (remote->control->has_ended)
		return fail_as_ended(remote, err);
	return !is_copy(remote) || fail_as_copy(remote, err);
}

static bool attach(struct hs_remote *remote, const char *path, bool will_send, struct hs_error *err)
{
	remote->fd = open(path, (will_send ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
	if (remote->fd < 0)
		return hs_fail(err, "cannot open '%s': %s%s", path, strerror(errno),
		               errno == EACCES && will_send
		                       ? "\nOnly who may write a trace may control its process."
		                       : "");
	remote->trace = hs_trace_open(path, file_only, err);
	if (!remote->trace)
		return false;
	remote->pid = hs_process_local_pid(hs_trace_process(remote->trace));
	return remote->pid ? map_control_block(remote, will_send, err) : fail_as_ended(remote, err);
}

struct hs_remote *hs_remote_open(const char *path, bool will_send, struct hs_error *err)
{
	struct hs_remote *remote = hs_new(struct hs_remote);
	if (attach(remote, path, will_send, err))
		return remote;
	hs_remote_close(remote);
	return NULL;
}

void hs_remote_close(struct hs_remote *remote)
{
	if (!remote)
		return;
	if (remote->mapping)
		munmap(remote->mapping, remote->mapping_bytes);
	hs_cleanup_close(&remote->fd);
	hs_trace_close(remote->trace);
	free(remote);
}

uint32_t hs_remote_queued(const struct hs_remote *remote)
{
	uint32_t done = remote->control->done;
	return remote->control->requested - done;
}

uint64_t hs_remote_trace_bytes(const struct hs_remote *remote)
{
	struct stat status;
	return fstat(remote->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static bool lock(const struct hs_remote *remote, struct hs_error *err)
{
	uint64_t deadline_us = hs_clock_us(CLOCK_MONOTONIC) + LOCK_PATIENCE_US;
	while (flock(remote->fd, LOCK_EX | LOCK_NB) != 0) {
		if (errno != EWOULDBLOCK || hs_clock_us(CLOCK_MONOTONIC) > deadline_us)
			return hs_fail(err, "cannot lock '%s': %s", hs_trace_path(remote->trace),
			               errno == EWOULDBLOCK ? "another process holds it"
			                                    : strerror(errno));
		usleep(POLL_US);
	}
	return true;
}

/* `*number` counts the requests before this one. */
static bool post(struct hs_remote *remote, const struct hs_control_request *request,
                 uint32_t *number, struct hs_error *err)
{
	struct hs_control *control = remote->control;
	if (!lock(remote, err))
		return false;
	bool has_room = hs_remote_queued(remote) < HS_CONTROL_REQUESTS;
	if (has_room) {
		*number = control->requested;
		control->requests[*number % HS_CONTROL_REQUESTS] = *request;
		control->requested = *number + 1;
	}
	flock(remote->fd, LOCK_UN);

	return has_room || hs_fail(err,
	                           "process %u has %d requests queued, and no room for another\n"
	                           "It acts on them when it next allocates. Try again then.",
	                           remote->pid, HS_CONTROL_REQUESTS);
}

bool hs_remote_has_ended(const char *path)
{
	struct hs_stored_block block;
	struct hs_control control;
	hs_auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return read_second_block(path, &block) && block.header.kind == HS_BLOCK_CONTROL &&
	       pread(fd, &control, sizeof(control),
	             (off_t)(hs_stored_block_end(&block) - block.header.stored_bytes)) ==
	               sizeof(control) &&
	       control.has_ended;
}

bool hs_remote_send(struct hs_remote *remote, const struct hs_control_request *request,
                    uint64_t patience_us, bool *is_done, struct hs_error *err)
{
	const struct hs_control *control = remote->control;
	uint32_t number = 0;
	if (control->state == HS_CONTROL_STOPPED)
		return fail_as_stopped(remote, err);
	if (!post(remote, request, &number, err))
		return false;

	/* The coarse clock is the one whose ticks the tracer watches. */
	uint64_t deadline_us = hs_clock_us(CLOCK_MONOTONIC_COARSE) + patience_us;
	for (unsigned polls = 1;; polls++) {
		bool is_late = hs_clock_us(CLOCK_MONOTONIC_COARSE) > deadline_us;
		bool has_ended = control->has_ended ||
		                 ((is_late || polls % POLLS_PER_LOOK_AT_PROCESS == 0) &&
		                  !hs_process_local_pid(hs_trace_process(remote->trace)));
		bool has_stopped = control->state == HS_CONTROL_STOPPED;
		*is_done = (int32_t)(control->done - number) > 0;
		if (*is_done)
			return true;
		if (has_stopped)
			return fail_as_stopped(remote, err);
		if (has_ended)
			return fail_as_ended(remote, err);
		if (is_late)
			return true;
		usleep(POLL_US);
	}
}

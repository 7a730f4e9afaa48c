/* tests/unit/scratch.h: bytes as a file or a pipe that needs no cleaning up. */
#pragma once

#include <sys/mman.h>

#include "decoder/replay/replay.h"
#include "tests/unit/unit.h"

static inline int scratch_file(const void *bytes, size_t size)
{
	int fd = memfd_create("scratch", MFD_CLOEXEC);
	assert_int_equal(write(fd, bytes, size), size);
	return fd;
}

/* The bytes must fit into a pipe's buffer. */
static inline int scratch_pipe(const void *bytes, size_t size)
{
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], bytes, size), size);
	close(ends[1]);
	return ends[0];
}

/* Holds until the next call. */
static inline const char *scratch_path(int fd)
{
	static char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

/* NULL if it is refused. */
static inline struct hs_replay *scratch_replay(int fd)
{
	struct hs_error err;
	return hs_replay_open(scratch_path(fd), (struct hs_replay_options){ 0 }, &err);
}

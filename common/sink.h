/* common/sink.h: where a trace's bytes go. Whoever writes a trace knows no more than this. */
#pragma once

#include <sys/uio.h>

#include "common/base.h"

struct hs_sink {
	/* Appends all the parts, or returns false with errno set. Not for two threads at once. */
	bool (*write)(struct hs_sink *sink, const struct iovec *parts, size_t count);

	/*
	 * Maps the last `size` bytes written, so that stores to them outlive the process.
	 * NULL where the sink cannot; returns NULL with errno set where it fails.
	 */
	void *(*map_last)(struct hs_sink *sink, size_t size);

	uint64_t written_bytes;
};

/* preload/record/output.h: from HEAPSCRIBE_OUTPUT to an open sink. */
#pragma once

#include "common/sink.h"

struct hs_output_options {
	const char *pattern;
	const char *directory; /* What a relative path is relative to. */
	const char *program;
	const char *host;
	uint64_t start_unix_seconds;
	bool is_first_image; /* Only that one may write to a FIFO or a descriptor. */
};

/*
 * Returns NULL with errno set, after a warning if one is due, where this image gets no trace.
 * Never opens an
 * existing regular file. Call in a critical section, with no other thread in the tracer.
 */
struct hs_sink *hs_output_open(const struct hs_output_options *options);

/* The file's absolute path, or what else the output is called. It changes at the next open. */
const char *hs_output_name(void);

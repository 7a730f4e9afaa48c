/*
 * preload/record/sinks.h: the library's sinks. A process has one. Write to it under HS_LOCK_TRACE.
 */
#pragma once

#include "common/sink.h"

/* Each keeps its own duplicate of `fd`. */

/* A new regular file, which is opened again by `path` whenever there is no such duplicate. */
struct hs_sink *hs_file_sink(int fd, const char *path);

/* For a file sink, wherever it stands. These fail as its own functions do. */
bool hs_file_write_at(uint64_t offset, const struct iovec *parts, size_t count);
void *hs_file_map_at(uint64_t offset, size_t size);

/*
 * A pipe, a socket or any other descriptor that is only written to. NULL, with errno set, on
 * failure.
 */
struct hs_sink *hs_stream_sink(int fd);

/* Counts the bytes and drops them. */
struct hs_sink *hs_null_sink(void);

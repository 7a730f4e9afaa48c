/*
 * decoder/symbols/paths.h: paths that come from traces and debug information, and so are untrusted.
 */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "common/base.h"

/*
 * Opens an ordinary file for reading, or returns -1 with errno set. A FIFO, a device or a file of
 * /proc or /sys gives ENODEV and is never read: that could block, never end, or have effects.
 */
int hs_open_regular_file(const char *path, struct stat *status);

/* The same as a stream, placed after any UTF-8 byte order mark; or NULL. */
FILE *hs_open_text_file(const char *path, struct stat *status);

/* Points into `path`. */
const char *hs_path_name(const char *path);

/* The caller frees the results of these. */

/* Without a final slash, so empty for a file in the root. */
char *hs_path_directory(const char *path);

/* `path` as seen from `directory`, which may be NULL, with needless "." and ".." taken out. */
char *hs_path_join(const char *directory, const char *path);

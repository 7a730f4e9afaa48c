/* decoder/output/file.h: an output that appears whole or not at all. */
#pragma once

#include <stdio.h>

#include "decoder/base/error.h"

/* It must not move while it is open. */
struct hs_output_file {
	FILE *stream;
	const char *name;     /* For messages. */
	char *final_path;     /* NULL where the stream is written in place. */
	char *temporary_path; /* Removed too if the decoder exits early or is interrupted. */
	struct hs_output_file *next_unfinished;
};

struct hs_output_request {
	const char *path; /* NULL or "-": stdout. It must outlive the output. */
	bool is_private;  /* A new file gets mode 0600, as a trace does. */
	/*
	 * The paths being read, "-" for stdin. Neither they nor a folder's traces are overwritten.
	 */
	const char *const *inputs;
	size_t input_count;
};

/*
 * A regular file is written under another name beside it, and renamed by the commit. Anything else,
 * such as a FIFO, is written in place. On success the caller owes a commit or a discard.
 */
bool hs_output_file_open(struct hs_output_file *file, const struct hs_output_request *request,
                         struct hs_error *err);

/* Reports any write to the stream that failed, so writers need not check their own. */
bool hs_output_file_commit(struct hs_output_file *file, struct hs_error *err);

/* Leaves an earlier file of that name as it was. */
void hs_output_file_discard(struct hs_output_file *file);

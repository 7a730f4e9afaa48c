/* decoder/cli/run/destination.h: where a run's traces will go, and which ones it left there. */
#pragma once

#include "decoder/query/paths.h"

/* Is `output`, a value of HEAPSCRIBE_OUTPUT, something other than files: a descriptor, FIFO or
 * null? */
bool hs_destination_is_stream(const char *output);

/* Creates a folder that is named with a closing slash. */
bool hs_destination_check_writable(const char *output, struct hs_error *err);

/*
 * If `output` names one file, unlinks the trace that is there and those of its run that are named
 * after it. Refuses to remove anything else, or the trace of a process that still runs.
 */
bool hs_destination_clear(const char *output, struct hs_error *err);

struct hs_written_trace {
	char *path;
	uint32_t pid;
	uint64_t start_unix_ns;
	uint64_t size;
	bool is_running;
};

typedef HS_VECTOR(struct hs_written_trace) hs_written_traces;

/* Each file that the library may have named after `output`, and some others. */
hs_path_list hs_destination_paths(const char *output);

/* The traces of a run, oldest first. */
hs_written_traces hs_destination_traces(const char *output, uint64_t run_id);
void hs_written_traces_free(hs_written_traces *traces);

/* A short way to name them all in a shell, to end a command with. The caller frees it. */
char *hs_written_traces_words(const char *output, const hs_written_traces *traces);

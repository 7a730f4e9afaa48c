/* decoder/cli/attach/session.h: attaching to a running process, and detaching from it. */
#pragma once

#include <sys/types.h>

#include "decoder/symbols/types.h"

enum {
	HS_SAFE_MOMENT_PATIENCE_US = 5 * 1000 * 1000
};

struct hs_session_options {
	uint64_t patience_us; /* For each wait for a safe moment. */
	bool trusts_seccomp;
	struct hs_symbol_options symbols;
	uint64_t run_id; /* To detach: only from a recording with this id, unless it is 0. */
};

struct hs_session_result {
	uint64_t pause_us; /* The longest that any thread was held up. */
	bool had_nothing_to_do;
	char *trace; /* After an attach to a file. The caller frees it. */
};

/*
 * Starts recording, by the HEAPSCRIBE_ variables of this process. If that fails, the process runs
 * its own code again.
 */
bool hs_attach(pid_t pid, const struct hs_session_options *options,
               struct hs_session_result *result, struct hs_error *err);

/* Also undoes what an attach or a detach that was killed has left. */
bool hs_detach(pid_t pid, const struct hs_session_options *options,
               struct hs_session_result *result, struct hs_error *err);

/* For asking, again and again, whether the process still records that run. */
struct hs_watch;

struct hs_watch *hs_watch_open(pid_t pid, uint64_t run_id);
bool hs_watch_is_recording(const struct hs_watch *watch);
/* Whether it has ended, or called exec. */
bool hs_watch_is_gone(const struct hs_watch *watch);
void hs_watch_close(struct hs_watch *watch);

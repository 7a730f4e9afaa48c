/* decoder/cli/run/child.h: running a program as if we were not between it and our parent. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

struct hs_child_end {
	pid_t pid;
	int signal; /* That killed it, or 0. */
	int status;
};

/*
 * Runs the program to its end, and passes on the signals that are sent to us meanwhile. Those stay
 * blocked afterwards. `argv` ends with NULL. Returns false, with errno set, if it could not start.
 */
bool hs_child_run(const char *path, const char *const *argv, struct hs_child_end *end);

/* Ends this process by that signal, without a core dump that could replace the program's. */
_Noreturn void hs_die_of_signal(int number);

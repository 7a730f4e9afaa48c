/* preload/process/environment.h: what the process was started with, copied before it can change. */
#pragma once

#include <limits.h>

#include "common/fields.h"
#include "common/settings.h"
#include "preload/base/sys.h"

extern HS_HIDDEN struct hs_environment {
	struct hs_settings settings;
	struct hs_text arguments;
	char program[NAME_MAX + 1];
	char executable[PATH_MAX];

	uint64_t run_id;
	pid_t first_pid;
	int tree_cache_fd; /* In that process. */
	char first_directory[PATH_MAX];
	bool is_first_image; /* No traced process came before it. */
} hs_environment;

/* Also starts the log. It works before libc has set `environ`. Call while aside. */
void hs_environment_read(void);

/* Whether HEAPSCRIBE_ONLY lets this program be traced. */
bool hs_environment_selects_program(void);

/* Sets HEAPSCRIBE_ROOT for the processes to come, if this is the first. Needs `environ`. */
void hs_environment_hand_down(void);

uint64_t hs_random_seed(void);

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
	int tree_cache_fd; /* 0 if there is none. */
	pid_t tree_cache_pid;
	char first_directory[PATH_MAX];
	bool is_first_image; /* No traced process came before it. */
} hs_environment;

/* Also starts the log. It works before libc has set `environ`. Call in a critical section. */
void hs_environment_read(void);

/* For a process that is to be traced. Call in a critical section. */
void hs_environment_copy_arguments(void);

/* The value of "NAME=VALUE" if it has that name; otherwise NULL. */
const char *hs_variable_value(const char *variable, const char *name);

/* In the environment that came with the exec. It makes no system call. NULL if there is none. */
const char *hs_environment_first_value(const char *name);

/* Makes "NAME=VALUE" itself part of `environ`, if libc has set that. Call in a critical section. */
void hs_environment_put(char *variable);

/* Whether HEAPSCRIBE_ONLY lets this program be traced. */
bool hs_environment_selects_program(void);

/* Sets HEAPSCRIBE_ROOT for the processes to come, if this is the first. Needs `environ`. */
void hs_environment_hand_down(void);

uint64_t hs_random_seed(void);

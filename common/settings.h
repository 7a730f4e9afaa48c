/* common/settings.h: the HEAPSCRIBE_ variables, for the library to read and `run` to set. */
#pragma once

#include "common/base.h"

#define HS_VARIABLE_PREFIX "HEAPSCRIBE_"

/*
 * What the first traced process hands down: "RUN:PID:FD@OWNER:DIRECTORY". These are the run's id in
 * hex, that process's pid, the descriptor of the tree's cache and the pid of the process that has
 * it, and the start directory. A process that lacks the variable is a first one. So is one that
 * finds PID 0, which `run` sets so as to know its own traces by their run id.
 */
#define HS_ROOT_VARIABLE HS_VARIABLE_PREFIX "ROOT"

/* Of that cache, a memfd, from the run's id. */
#define HS_TREE_CACHE_NAME "heapscribe-%" PRIx64

/* The seccomp filters that a process has been seen to install, for the programs that it starts. */
#define HS_FILTERS_VARIABLE HS_VARIABLE_PREFIX "FILTERS"

enum hs_log_level {
	HS_LOG_QUIET,
	HS_LOG_WARN,
	HS_LOG_DEBUG
};

enum hs_python_mode {
	HS_PYTHON_OFF,
	HS_PYTHON_FRAMES,
	HS_PYTHON_OBJECTS
};

/* The strings point into the text that was parsed. */
struct hs_settings {
	const char *output;
	bool follow;
	const char *only; /* NULL: every program. */
	uint32_t depth;
	uint32_t free_depth;
	uint64_t sample_bytes;
	bool has_seed;
	uint64_t seed;
	bool mmap;
	enum hs_python_mode python;
	bool patch;
	bool snapshot_at_exit;
	bool contents;
	int signal; /* 0: none. */
	bool paused;
	uint64_t max_size_bytes; /* 0: no limit. */
	uint64_t keep_bytes;     /* 0: every event is kept. */
	enum hs_log_level log;
};

struct hs_setting {
	const char *variable;
	const char *flag;        /* Of `run`, without the dashes. */
	const char *placeholder; /* For the value in help; NULL for a switch. */
	const char *default_text;
	const char *summary;
	const char *expected; /* Completes "It must be ...". */
	/* Returns false, and changes nothing, for a bad value. Never calls malloc. */
	bool (*parse)(struct hs_settings *settings, const char *value);
};

extern const struct hs_setting hs_setting_table[];
extern const size_t hs_setting_count;

struct hs_settings hs_settings_default(void);

/* These ignore letter case and white space around the value. */

/* 1/0, yes/no, on/off, true/false. */
bool hs_parse_switch(const char *text, bool *value);
/* "4096", "512K", "1.5 GiB": units are powers of 1024. */
bool hs_parse_size(const char *text, uint64_t *bytes);

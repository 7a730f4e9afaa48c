/* preload/base/proc.h: reading /proc without stdio or malloc. Call in a critical section. */
#pragma once

#include "preload/base/sys.h"

/* Reads the start of a file as a string. Returns its length, 0 if it cannot be read. */
size_t hs_proc_read(const char *path, char *text, size_t capacity);

/* Reads digits in base 10 or 16 after any spaces, and moves `*text` past them. */
uint64_t hs_proc_number(const char **text, unsigned base);

/* Fields of /proc/self/stat. */
enum hs_stat_field {
	HS_STAT_START_TICKS = 22,
	HS_STAT_FIRST_BREAK = 47,
};

/* 0 if it cannot be read. */
uint64_t hs_proc_stat_number(enum hs_stat_field field);

/* Calls `visit` with each line, less its newline, until that returns false. False if a read fails.
 */
bool hs_proc_for_each_line(const char *path, bool (*visit)(char *line, void *context),
                           void *context);

struct hs_area {
	struct hs_address_range range;
	char permissions[4]; /* As "rw-p". */
	uint64_t inode;
	const char *name; /* A path, "[heap]" and the like, or empty. Valid during the visit. */
};

/* Parses a line of /proc/PID/maps. The name points into it. */
struct hs_area hs_proc_parse_area(const char *line);

/* Visits the process's areas, lowest first, until `visit` returns false. */
bool hs_proc_for_each_area(bool (*visit)(const struct hs_area *area, void *context), void *context);
/* The same, from the start of a maps file that is open already. */
void hs_proc_for_each_area_in(int fd, bool (*visit)(const struct hs_area *area, void *context),
                              void *context);

/*
 * Chooses the one call to fail. Each of the first FAULT_REPEATS calls from each place is a
 * candidate; candidate number FAULT_NUMBER fails, and says so by creating the file FAULT_MARKER.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
	PLACES = 1 << 16
};

static inline long fault_setting(const char *name)
{
	const char *value = getenv(name);
	return value ? strtol(value, NULL, 10) : 0;
}

static inline bool is_chosen(uint64_t place)
{
	static _Atomic long calls_from[PLACES];
	static _Atomic long candidates;

	if (++calls_from[place * 0x9e3779b97f4a7c15 >> 48] > fault_setting("FAULT_REPEATS") ||
	    ++candidates != fault_setting("FAULT_NUMBER"))
		return false;
	mknod(getenv("FAULT_MARKER"), S_IFREG | 0600, 0);
	return true;
}

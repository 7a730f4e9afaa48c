/* decoder/stacks/wrappers.h: functions that only allocate on behalf of their callers. */
#pragma once

#include "common/base.h"

/* All zeroes names none. */
struct hs_wrappers {
	const char *const *globs; /* Borrowed. */
	size_t glob_count;
	/*
	 * Also the standard libraries' containers, xmalloc and the like; an interpreter's own
	 * frames; and all native code that a script calls, unless `keeps_native`.
	 */
	bool common;
	bool keeps_native;
};

static inline bool hs_wrappers_any(const struct hs_wrappers *wrappers)
{
	return wrappers->common || wrappers->glob_count;
}

/* A glob may match the full or the short name, or name a class or namespace of the function. */
bool hs_is_wrapper(const struct hs_wrappers *wrappers, const char *function,
                   const char *short_name);

/*
 * Whether the file, which may be NULL, is of Rust's standard library. A name does not always show
 * that: with line tables alone an inlined call has no path, and v0 names a trait's default method
 * after the program's own type.
 */
bool hs_is_wrappers_file(const struct hs_wrappers *wrappers, const char *file);

/* decoder/base/match.h: libc's matchers, which would call a lack of memory a mismatch. */
#pragma once

#include <errno.h>
#include <fnmatch.h>
#include <regex.h>

#include "decoder/base/memory.h"

static inline bool hs_match_outcome(int result)
{
	if (result != 0 && errno == ENOMEM)
		hs_out_of_memory();
	return result == 0;
}

static inline bool hs_glob_matches(const char *glob, const char *text, int flags)
{
	errno = 0;
	return hs_match_outcome(fnmatch(glob, text, flags));
}

static inline bool hs_regex_matches(const regex_t *regex, const char *text)
{
	errno = 0;
	return hs_match_outcome(regexec(regex, text, 0, NULL, 0));
}

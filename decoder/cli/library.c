#include "decoder/cli/library.h"

#include <errno.h>
#include <string.h>

#include "decoder/base/memory.h"

#define LIBRARY_NAME "libheapscribe.so"

char *hs_library_find(struct hs_error *err)
{
	/* All relative to the executable, so that a prefix can be moved. */
	static const char *const folders[] = { ".", "../preload", HS_LIBDIR_FROM_BINDIR, "../lib" };

	hs_auto_free char *home = realpath("/proc/self/exe", NULL);
	if (!home) {
		hs_fail(err, "cannot find " LIBRARY_NAME "\n/proc/self/exe: %s. Is /proc mounted?",
		        strerror(errno));
		return NULL;
	}
	*strrchr(home, '/') = '\0';

	for (size_t i = 0; i < HS_COUNT_OF(folders); i++) {
		hs_auto_free char *candidate = hs_format("%s/%s/" LIBRARY_NAME, home, folders[i]);
		char *path = realpath(candidate, NULL);
		if (path)
			return path;
	}
	hs_fail(err,
	        "cannot find " LIBRARY_NAME "\n"
	        "It is neither in '%s' nor in '%s/" HS_LIBDIR_FROM_BINDIR "'.\n"
	        "Put it in one of them, or install heapscribe again.",
	        home, home);
	return NULL;
}

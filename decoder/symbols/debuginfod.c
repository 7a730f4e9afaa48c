#include "decoder/symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>

bool hs_debuginfod_is_configured(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	return urls && urls[strspn(urls, " ")] != '\0';
}

static void start(struct hs_debuginfod *debuginfod, const struct hs_warner *warner)
{
	debuginfod->has_started = true;
	if (!hs_debuginfod_is_configured())
		return;

	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_LOCAL);
	if (library) {
		void *(*begin)(void) = dlsym(library, "debuginfod_begin");
		debuginfod->find[HS_DEBUGINFOD_DEBUG_FILE] =
			dlsym(library, "debuginfod_find_debuginfo");
		debuginfod->find[HS_DEBUGINFOD_EXECUTABLE] =
			dlsym(library, "debuginfod_find_executable");
		debuginfod->end = dlsym(library, "debuginfod_end");
		if (begin && debuginfod->find[0] && debuginfod->find[1] && debuginfod->end)
			debuginfod->client = begin();
	}
	if (!debuginfod->client)
		hs_warn(warner, "DEBUGINFOD_URLS is set, but no server is asked for symbols\n"
		                "The client library, libdebuginfod.so.1, cannot be loaded.\n"
		                "Install it (libdebuginfod1 on Debian), or unset the variable.");
}

char *hs_debuginfod_fetch(struct hs_debuginfod *debuginfod, enum hs_debuginfod_kind kind,
                          const struct hs_build_id *id, const struct hs_warner *warner)
{
	if (id->size == 0)
		return NULL;
	if (!debuginfod->has_started)
		start(debuginfod, warner);
	if (!debuginfod->client)
		return NULL;

	char *path = NULL;
	int result = debuginfod->find[kind](debuginfod->client, id->bytes, id->size, &path);
	if (result >= 0) {
		close(result);
		return path;
	}
	/* Waiting for a dead server once for every module would take many minutes. */
	if (result == -ECONNREFUSED || result == -EHOSTUNREACH || result == -ETIME) {
		hs_warn(warner,
		        "no debuginfod server answers, so none is asked again\n"
		        "The client says: %s.\nCheck DEBUGINFOD_URLS, or unset it.",
		        strerror(-result));
		hs_debuginfod_end(debuginfod);
	}
	return NULL;
}

void hs_debuginfod_end(struct hs_debuginfod *debuginfod)
{
	if (debuginfod->client)
		debuginfod->end(debuginfod->client);
	debuginfod->client = NULL;
}

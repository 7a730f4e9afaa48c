/*
 * preload/hooks/dlclose.c: hearing of unloads where the loader's frees do not reach our hook.
 *
 * dlopen has no hook: it looks at its caller to find RUNPATH and $ORIGIN.
 */
#include "preload/hooks/hook.h"
#include "preload/stack/rule_table.h"

HS_EXPORT int dlclose(void *handle)
{
	hs_process_ready();
	int result = hs_next.dlclose(handle);

	struct hs_recorder *recorder = hs_allocator.is_ahead ? hs_recorder_enter(HS_FRAME) : NULL;
	if (recorder) {
		hs_rule_table_scan_modules(&recorder->lane);
		hs_recorder_leave(recorder);
	}
	return result;
}

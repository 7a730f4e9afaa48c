/*
 * preload/hooks/dlclose.c: hearing of unloads even if the loader's frees do not reach our hook.
 *
 * dlopen has no hook: it looks at its caller to find RUNPATH and $ORIGIN.
 */
#include "preload/hooks/hook.h"
#include "preload/stack/rule_table.h"

static void scan_modules(const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_recorder_enter(frame);
	if (recorder) {
		hs_rule_table_scan_modules(&recorder->lane);
		hs_recorder_leave(recorder);
	}
}

HS_EXPORT int dlclose(void *handle)
{
	bool is_traced = hs_process_ready();
	if (!hs_next.dlclose && !(hs_next.dlclose = hs_next_find_late("dlclose")))
		return -1;
	if (!is_traced)
		return hs_next.dlclose(handle);

	/* The module's destructors may allocate, and no scan can be made by then. */
	scan_modules(HS_FRAME);
	hs_modules_before_dlclose();
	int result = hs_next.dlclose(handle);
	hs_modules_after_dlclose();
	scan_modules(HS_FRAME);
	HS_KEEP_FRAME();
	return result;
}

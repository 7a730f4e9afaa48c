#include "preload/process/native.h"

#include "preload/modules/modules.h"
#include "preload/modules/next.h"
#include "preload/process/late_threads.h"
#include "preload/process/operators.h"

/* We hear of a load before the loader has bound any reference to the module. */
static void follow_module(const struct hs_module *module, bool is_loaded)
{
	if (is_loaded) {
		hs_redirect(module->link_map, hs_native_hooks, HS_NATIVE_COUNT);
		hs_operators_after_load(module->link_map);
		hs_late_threads_after_load(module->link_map);
	} else {
		hs_redirect_forget(hs_module_range(module), hs_native_hooks, HS_NATIVE_COUNT);
		hs_operators_after_unload(hs_module_range(module));
		hs_late_threads_after_unload(hs_module_range(module));
	}
}

void hs_native_start(void)
{
	if (hs_allocator.is_ahead)
		return;

	/* Not those of the executable: its own calls to them could not be seen. */
	bool has_any = false;
	for (const struct link_map *module = hs_own_module(); (module = module->l_next);)
		has_any |= hs_redirect(module, hs_native_hooks, HS_NATIVE_COUNT);
	if (has_any)
		hs_redirect_bound_references(hs_native_hooks, HS_NATIVE_COUNT);

	if (hs_allocator.range.size &&
	    hs_redirect(hs_allocator.module, hs_copying_hooks, HS_COPYING_COUNT))
		hs_redirect_bound_references(hs_copying_hooks, HS_COPYING_COUNT);
	hs_modules_listen(follow_module);
}

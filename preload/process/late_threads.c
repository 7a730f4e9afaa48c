#include "preload/process/late_threads.h"

#include <gnu/lib-names.h>
#include <string.h>

#include "preload/modules/next.h"
#include "preload/process/recorder.h"

void hs_late_threads_after_load(const struct link_map *module)
{
	if (!hs_next.pthread_create && strcmp(hs_symbols_of(module).soname, LIBPTHREAD_SO) == 0)
		hs_redirect(module, &hs_thread_hook, 1);
}

/* libpthread is unloaded only if the dlopen that brought it fails, before any of it has run. */
void hs_late_threads_after_unload(struct hs_range module)
{
	hs_redirect_forget(module, &hs_thread_hook, 1);
}

/* Not at the load: the loader has not yet relocated the library then. */
bool hs_late_threads_start(void)
{
	void *real =
		hs_thread_hook.real ? hs_thread_hook.real : hs_next_find_late("pthread_create");
	if (!real)
		return false;
	hs_libc_find_threads();
	if (hs_process_ready())
		hs_recorders_watch_thread_ends();
	hs_next.pthread_create = real;
	return true;
}

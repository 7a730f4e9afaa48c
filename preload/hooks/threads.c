#include "preload/hooks/threads.h"

#include <gnu/lib-names.h>
#include <string.h>

#include "preload/hooks/hook.h"
#include "preload/process/environment.h"
#include "preload/process/proc_files.h"
#include "preload/process/range_events.h"

static struct hs_redirection redirection;

/*
 * Sets hs_next.pthread_create, and says whether it could. This is left to the first call, because
 * the loader has not yet relocated libpthread when we hear of its load.
 */
static bool find_late_libpthread(void)
{
	void *real = redirection.real ? redirection.real : hs_next_find_late("pthread_create");
	if (!real)
		return false;
	hs_libc_find_threads();
	if (hs_process_ready())
		hs_recorders_watch_thread_ends();
	hs_next.pthread_create = real;
	return true;
}

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                         void *argument)
{
	bool is_traced = hs_process_ready();
	if (!hs_next.pthread_create && !find_late_libpthread())
		return ENOSYS;
	if (is_traced) {
		hs_proc_files_keep_from_hook();
		if (hs_libc.pthread_attr_getstack)
			hs_bounds_note_given_stack(attributes);
	}
	hs_expect_threads();
	if (!is_traced || hs_environment.settings.sample_bytes)
		return hs_next.pthread_create(thread, attributes, run, argument);

	/* glibc stores the handle before the thread starts, which may then free or change that
	 * place. */
	int error = hs_next.pthread_create(thread, attributes, run, argument);
	struct hs_recorder *recorder = error ? NULL : hs_recorder_enter(HS_FRAME);
	if (recorder) {
		struct hs_call_note call = { .pool = (uintptr_t)run };
		if (hs_sys_is_readable((uintptr_t)thread))
			call.address = *(volatile pthread_t *)thread;
		hs_record_stack_note(recorder, HS_NOTE_THREAD_CREATED, call, HS_FN_PTHREAD_CREATE,
		                     HS_FRAME);
		hs_recorder_leave(recorder);
	}
	return error;
}

HS_EXPORT __typeof__(pthread_create) pthread_create __attribute__((alias("create_thread")));

static struct hs_redirection redirection = { .name = "pthread_create", .hook = create_thread };

void hs_threads_after_load(const struct link_map *module)
{
	if (!hs_next.pthread_create && strcmp(hs_symbols_of(module).soname, LIBPTHREAD_SO) == 0)
		hs_redirect(module, &redirection, 1);
}

/* libpthread is unloaded only if the dlopen that brought it fails, before any of it has run. */
void hs_threads_after_unload(struct hs_address_range module)
{
	hs_redirect_forget(module, &redirection, 1);
}

/*
 * preload/hooks/changes.c: the calls by which a process gains a thread or gives up a right, which
 * the tracer must prepare for.
 */
#include "preload/hooks/hook.h"
#include "preload/process/late_threads.h"
#include "preload/process/proc_files.h"

/* Each ends in a tail call, so that a sanitizer behind us sees who called. */
#define DEFINE_HOOK(name, parameters, ...)        \
	HS_EXPORT int name parameters             \
	{                                         \
		hs_proc_files_keep_from_hook();   \
		return hs_next.name(__VA_ARGS__); \
	}

/* clang-format off */
DEFINE_HOOK(chroot, (const char *path), path)
DEFINE_HOOK(setuid, (uid_t user), user)
DEFINE_HOOK(seteuid, (uid_t user), user)
DEFINE_HOOK(setreuid, (uid_t real, uid_t effective), real, effective)
DEFINE_HOOK(setresuid, (uid_t real, uid_t effective, uid_t saved), real, effective, saved)
/* clang-format on */

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                         void *argument)
{
	bool is_traced = hs_process_ready();
	if (!hs_next.pthread_create && !hs_late_threads_start())
		return ENOSYS;
	if (is_traced) {
		hs_proc_files_keep_from_hook();
		if (hs_libc.pthread_attr_getstack)
			hs_bounds_note_given_stack(attributes);
	}
	hs_expect_threads();
	return hs_next.pthread_create(thread, attributes, run, argument);
}

HS_EXPORT __typeof__(pthread_create) pthread_create __attribute__((alias("create_thread")));

struct hs_redirection hs_thread_hook = { .name = "pthread_create", .hook = create_thread };

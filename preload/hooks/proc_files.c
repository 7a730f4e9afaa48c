/* preload/hooks/proc_files.c: the calls before which the tracer opens its files of /proc for good.
 */
#include "preload/process/proc_files.h"

#include "preload/hooks/hook.h"

/* A tail call, so that a sanitizer behind us sees who called. */
#define DEFINE_HOOK(name, parameters, ...)        \
	HS_EXPORT int name parameters             \
	{                                         \
		hs_proc_files_keep_from_hook();   \
		return hs_next.name(__VA_ARGS__); \
	}

/* clang-format off */
DEFINE_HOOK(pthread_create,
            (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
            thread, attributes, run, argument)
DEFINE_HOOK(chroot, (const char *path), path)
DEFINE_HOOK(setuid, (uid_t user), user)
DEFINE_HOOK(seteuid, (uid_t user), user)
DEFINE_HOOK(setreuid, (uid_t real, uid_t effective), real, effective)
DEFINE_HOOK(setresuid, (uid_t real, uid_t effective, uid_t saved), real, effective, saved)
/* clang-format on */

/* preload/hooks/privileges.c: the calls after which the process may be unable to open /proc. */
#include "preload/hooks/hook.h"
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

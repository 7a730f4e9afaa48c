/*
 * For as long as the program leaves one of the usual signals to end it, a handler of ours stands in
 * for the default action: it takes the snapshot, and then lets the signal have its way. The program
 * is still told of SIG_DFL, as Python and the shells act on what they find.
 */
#include "preload/hooks/signals.h"

#include "preload/base/seccomp.h"
#include "preload/hooks/hook.h"
#include "preload/modules/redirect.h"
#include "preload/process/environment.h"
#include "preload/process/snapshots.h"

static const int fatal_signals[] = { SIGTERM, SIGINT, SIGHUP };

/* Those that set a handler and return the old one, and those that send a signal. */
#define SETTERS(X) X(signal) X(bsd_signal) X(sysv_signal) X(__sysv_signal) X(sigset)
#define FUNCTIONS(X) X(sigaction) SETTERS(X) X(raise) X(kill)

#define ID(name) ID_##name,
enum {
	FUNCTIONS(ID) FUNCTION_COUNT
};

static struct hs_redirection hooks[FUNCTION_COUNT];

#define REAL(name) ((__typeof__(hook_##name) *)hooks[ID_##name].real)

typedef void handler(int number);

static int hook_sigaction(int number, const struct sigaction *action, struct sigaction *old);

static void stand_in_if_default(int number)
{
	struct sigaction action;
	for (size_t i = 0; i < HS_COUNT_OF(fatal_signals); i++) {
		/* The first process of a namespace is not ended by a signal that it has no handler
		 * for. */
		if (number != fatal_signals[i] || hs_sys_getpid() == 1 ||
		    !hs_seccomp_allows(HS_CALL(SYS_rt_sigaction, number, &action, &action, 8)) ||
		    !hs_seccomp_allows(HS_CALL(SYS_tgkill, 1, 1, number)) ||
		    REAL(sigaction)(number, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
			continue;
		action = (struct sigaction){ .sa_sigaction = hs_snapshot_on_fatal_signal,
			                     .sa_flags = (int)(SA_SIGINFO | SA_RESTART |
			                                       SA_ONSTACK | SA_RESETHAND) };
		memset(&action.sa_mask, 0xff, sizeof(action.sa_mask));
		REAL(sigaction)(number, &action, NULL);
	}
}

static int hook_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	const int result = REAL(sigaction)(number, action, old);
	if (result == 0 && old && old->sa_sigaction == hs_snapshot_on_fatal_signal)
		*old = (struct sigaction){ .sa_handler = SIG_DFL };
	if (result == 0 && action)
		stand_in_if_default(number);
	return result;
}

#define DEFINE_SETTER(name)                                                                      \
	static handler *hook_##name(int number, handler *wanted)                                 \
	{                                                                                        \
		handler *old = REAL(name)(number, wanted);                                       \
		stand_in_if_default(number);                                                     \
		return (uintptr_t)old == (uintptr_t)hs_snapshot_on_fatal_signal ? SIG_DFL : old; \
	}
SETTERS(DEFINE_SETTER)

/* A handler with SA_RESETHAND often ends by sending its signal again. */
static int hook_raise(int number)
{
	stand_in_if_default(number);
	return REAL(raise)(number);
}

static int hook_kill(pid_t pid, int number)
{
	stand_in_if_default(number);
	return REAL(kill)(pid, number);
}

#define REDIRECTION(function) { .name = #function, .hook = hook_##function },
static struct hs_redirection hooks[] = { FUNCTIONS(REDIRECTION) };

void hs_signals_start(void)
{
	/* A sanitizer keeps its own table of handlers. */
	if (!hs_environment.settings.snapshot_at_exit || hs_environment.settings.sample_bytes ||
	    hs_allocator.is_sanitizer ||
	    hs_find_definition(hs_first_module(), NULL, "sigaction", NULL).module !=
	            hs_libc.module ||
	    !hs_redirect(hs_libc.module, hooks, FUNCTION_COUNT) || !hooks[ID_sigaction].real)
		return;
	hs_redirect_bound_references(hooks, FUNCTION_COUNT);
	for (size_t i = 0; i < HS_COUNT_OF(fatal_signals); i++)
		stand_in_if_default(fatal_signals[i]);
}

/* decoder/cli/attach/unsupported.c: session.h for a processor that the stub is not written for. */
#include "decoder/cli/attach/session.h"

bool hs_attach(pid_t pid, const struct hs_session_options *options,
               struct hs_session_result *result, struct hs_error *err)
{
	(void)options, (void)result;
	return hs_fail(err,
	               "cannot attach to process %d\nAttaching works on x86-64 only.\n"
	               "Start the program with 'heapscribe run' instead.",
	               pid);
}

bool hs_detach(pid_t pid, const struct hs_session_options *options,
               struct hs_session_result *result, struct hs_error *err)
{
	(void)pid, (void)options, (void)err;
	result->had_nothing_to_do = true;
	return true;
}

struct hs_watch *hs_watch_open(pid_t pid, uint64_t run_id)
{
	(void)pid, (void)run_id;
	return NULL;
}

bool hs_watch_is_recording(const struct hs_watch *watch)
{
	return watch;
}

bool hs_watch_is_gone(const struct hs_watch *watch)
{
	return !watch;
}

void hs_watch_close(struct hs_watch *watch)
{
	(void)watch;
}

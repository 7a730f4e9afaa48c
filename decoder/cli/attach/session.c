#include "decoder/cli/attach/session.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>

#include "decoder/base/clock.h"
#include "decoder/cli/attach/code.h"
#include "decoder/cli/attach/executable.h"
#include "decoder/cli/attach/inject.h"
#include "decoder/cli/attach/load.h"
#include "decoder/cli/attach/output.h"
#include "decoder/cli/attach/request.h"
#include "decoder/cli/library.h"
#include "decoder/cli/run/destination.h"

enum {
	LOCK_POLL_US = 1000,
	LOCK_PATIENCE_US = 5 * 1000 * 1000,
};

struct session {
	const struct hs_session_options *options;
	struct hs_session_result *result;
	struct hs_tracee tracee;
	struct hs_safety safety;
	struct hs_tracee_filters filters;
	struct hs_attachment_request *request;
	uint64_t attachment; /* The library's variable; 0 until that is loaded. */
	struct hs_attachment_status status;
	sigset_t earlier_mask;
};

#define MEMBER_AT(session, member) ((session)->attachment + offsetof(struct hs_attachment, member))

static void note_pause(struct session *session, uint64_t pause_us)
{
	session->result->pause_us = HS_MAX(session->result->pause_us, pause_us);
}

/* 0 if no module has it. A release without attaching has only the function of heapscribe.h. */
static uint64_t find_library(const struct hs_tracee *tracee,
                             const struct hs_tracee_module **library)
{
	hs_vector_for_each(module, &tracee->modules) {
		if ((*module)->is_mapped && (*module)->defines_malloc &&
		    hs_tracee_symbol(tracee, *module, "heapscribe_entry").start) {
			*library = *module;
			return hs_tracee_symbol(tracee, *module, HS_ATTACHMENT_SYMBOL).start;
		}
	}
	return 0;
}

static bool read_status(struct session *session, struct hs_error *err)
{
	struct hs_attachment_status *status = &session->status;
	if (session->attachment &&
	    !hs_tracee_read(&session->tracee, session->attachment, status, sizeof(*status)))
		return hs_tracee_fail_as_gone(&session->tracee, err);
	status->problem[sizeof(status->problem) - 1] = '\0';
	status->unpatched[sizeof(status->unpatched) - 1] = '\0';
	return true;
}

static bool look_for_library(struct session *session, struct hs_error *err)
{
	hs_tracee_refresh(&session->tracee);
	session->attachment = find_library(&session->tracee, &session->safety.library);
	if (!read_status(session, err))
		return false;
	if (session->safety.library && session->status.state == HS_ATTACHMENT_NONE)
		return hs_fail(err,
		               "It was started with the tracer preloaded.\n"
		               "Steer that with 'heapscribe ctl %d pause' and 'resume'.",
		               session->tracee.pid);
	if (session->attachment && session->status.version != HS_ATTACHMENT_VERSION)
		return hs_fail(
			err, "It has the library of another version of heapscribe, which cannot be "
			     "unloaded.\nUse that version, or restart the process.");
	return true;
}

/* Every command that changes the process holds this, and the kernel releases it if one dies. */
static bool lock(const struct session *session, struct hs_error *err)
{
	uint64_t deadline_us = hs_clock_us(CLOCK_MONOTONIC) + LOCK_PATIENCE_US;
	while (flock(session->tracee.memory_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		if (hs_clock_us(CLOCK_MONOTONIC) > deadline_us)
			return hs_fail(
				err,
				"Another command is attaching to it, or detaching. Try again.");
		usleep(LOCK_POLL_US);
	}
	return true;
}

/* Ctrl-Z must not catch us with the threads stopped. */
static void block_signals(sigset_t *earlier)
{
	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigaddset(&blocked, SIGTSTP);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &blocked, earlier);
}

static bool open_session(struct session *session, pid_t pid, struct hs_error *err)
{
	block_signals(&session->earlier_mask);
	session->request = hs_new(struct hs_attachment_request);
	session->safety = (struct hs_safety){ &session->tracee,
		                              .patience_us = session->options->patience_us };
	if (!hs_tracee_open(&session->tracee, pid, err) || !lock(session, err))
		return false;
	hs_injection_await_earlier(&session->tracee);
	return look_for_library(session, err);
}

static void close_session(struct session *session)
{
	free(session->request);
	hs_filters_free(&session->filters);
	hs_safety_free(&session->safety);
	hs_tracee_close(&session->tracee);
	sigprocmask(SIG_SETMASK, &session->earlier_mask, NULL);
}

/* What must be known before any thread can make a call for us. */
static bool study(struct session *session, bool trusts_seccomp, struct hs_error *err)
{
	struct hs_found_entries *entries = &session->request->in_executable;
	hs_tracee_find_entries(&session->tracee, session->options->symbols, entries);
	if (session->tracee.executable->defines_malloc)
		hs_safety_add_allocator(&session->safety, entries);
	return hs_filters_read(&session->filters, &session->tracee, trusts_seccomp, err) &&
	       hs_filters_allow(&session->filters, HS_NEEDS_CALL, err);
}

static bool take_step(struct session *session, enum hs_attachment_step step, struct hs_error *err)
{
	struct hs_injection injection = { .calls = { { session->status.serve, { step } } } };
	if (!hs_inject(&session->safety, &injection, err) || !read_status(session, err))
		return false;
	note_pause(session, injection.pause_us);
	return !*session->status.problem || hs_fail(err, "%s", session->status.problem);
}

/* The caller frees the list. */
static hs_patch_list read_patches(const struct session *session)
{
	hs_patch_list patches = { .count = HS_MIN(session->status.patch_count, HS_MAX_PATCHES) };
	hs_vector_reserve(&patches, patches.count);
	if (!hs_tracee_read(&session->tracee, MEMBER_AT(session, patches), patches.items,
	                    patches.count * sizeof(*patches.items)))
		patches.count = 0;
	return patches;
}

static bool change_code(struct session *session, bool is_patching, struct hs_error *err)
{
	uint64_t pause_us = 0;
	hs_patch_list patches = read_patches(session);
	bool is_done = is_patching ? hs_code_patch(&session->safety, &patches, &pause_us, err)
	                           : hs_code_restore(&session->tracee, &patches, &pause_us, err);
	hs_vector_free(&patches);
	note_pause(session, pause_us);
	return is_done;
}

/* Recording stops first, so that no free is missed of a block whose allocation is recorded. */
static bool stop_and_restore(struct session *session, struct hs_error *err)
{
	const uint32_t stopping = HS_ATTACHMENT_STOPPING;
	if (session->status.state == HS_ATTACHMENT_RECORDING &&
	    !hs_tracee_write(&session->tracee, MEMBER_AT(session, status.state), &stopping,
	                     sizeof(stopping)))
		return hs_tracee_fail_as_gone(&session->tracee, err);
	return change_code(session, false, err);
}

static bool load(struct session *session, struct hs_error *err)
{
	hs_auto_free char *path = hs_library_find(err);
	if (!path ||
	    !hs_library_load(&session->safety, &session->filters, path, &session->result->pause_us,
	                     err) ||
	    !look_for_library(session, err))
		return false;
	return session->attachment ||
	       hs_fail(err, "The library is not among its modules after loading.");
}

/* The filters come last and are mostly absent, so their pages stay untouched. */
static bool send_request(const struct session *session, struct hs_error *err)
{
	const struct hs_attachment_request *request = session->request;
	size_t size =
		offsetof(struct hs_attachment_request, filters) + strlen(request->filters) + 1;
	return hs_tracee_write(&session->tracee, MEMBER_AT(session, request), request, size) ||
	       hs_tracee_fail_as_gone(&session->tracee, err);
}

static bool send_output(struct session *session, struct hs_error *err)
{
	if (session->request->output == HS_OUTPUT_BY_PATH)
		return true;
	hs_auto_close int fd =
		hs_output_open_for(hs_requested_output(), session->request->program,
	                           session->tracee.pid, &session->result->trace, err);
	return fd >= 0 && hs_output_send(&session->tracee, session->status.socket_fd, fd, err);
}

/* It tells nothing of its own failure, as the first error is the one that matters. */
static void undo(struct session *session)
{
	struct hs_error unused;
	if (read_status(session, &unused) && stop_and_restore(session, &unused))
		take_step(session, HS_ATTACHMENT_END, &unused);
	/* We have created it, and nothing was recorded. */
	if (session->result->trace)
		unlink(session->result->trace);
	free(session->result->trace);
	session->result->trace = NULL;
}

static void find_trace(struct session *session)
{
	hs_written_traces traces =
		hs_destination_traces(hs_requested_output(), session->options->run_id);
	if (traces.count)
		session->result->trace = hs_strdup(traces.items[0].path);
	hs_written_traces_free(&traces);
}

static bool check_allocator(const struct hs_tracee *tracee, struct hs_error *err)
{
	hs_vector_for_each(module, &tracee->first_modules) {
		if ((*module)->defines_malloc &&
		    hs_tracee_symbol(tracee, *module, "__sanitizer_set_report_path").start)
			return hs_fail(
				err, "Its allocator is a sanitizer's, which must not be patched.\n"
				     "Attach to a build without one.");
	}
	return true;
}

static bool attach(struct session *session, struct hs_error *err)
{
	const struct hs_attachment_status *status = &session->status;
	if (status->state == HS_ATTACHMENT_RECORDING)
		return hs_fail(
			err,
			"It is being recorded already.\nEnd that with 'heapscribe ctl %d detach'.",
			session->tracee.pid);
	session->request->run_id = session->options->run_id;
	if (!check_allocator(&session->tracee, err) ||
	    !study(session, session->options->trusts_seccomp, err) ||
	    !hs_request_describe(session->request, &session->tracee, &session->filters, err))
		return false;
	if (status->state == HS_ATTACHMENT_STOPPING &&
	    !(stop_and_restore(session, err) && take_step(session, HS_ATTACHMENT_END, err)))
		return false;
	if ((!session->attachment && !load(session, err)) || !send_request(session, err))
		return false;

	if (!take_step(session, HS_ATTACHMENT_PREPARE, err) || !send_output(session, err) ||
	    !change_code(session, true, err) || !take_step(session, HS_ATTACHMENT_BEGIN, err)) {
		undo(session);
		return false;
	}
	if (session->request->output == HS_OUTPUT_BY_PATH)
		find_trace(session);
	if (*status->unpatched)
		hs_warn(&session->options->symbols.warner,
		        "the trace may be partial\nNot patched: %s.", status->unpatched);
	return true;
}

bool hs_attach(pid_t pid, const struct hs_session_options *options,
               struct hs_session_result *result, struct hs_error *err)
{
	struct session session = { .options = options, .result = result };
	bool is_attached = open_session(&session, pid, err) && attach(&session, err);
	close_session(&session);
	return is_attached || hs_fail_within(err, "cannot attach to process %d", pid);
}

static bool detach(struct session *session, struct hs_error *err)
{
	const struct hs_attachment_status *status = &session->status;
	uint64_t run_id = session->options->run_id;
	bool is_idle = !session->attachment || status->state == HS_ATTACHMENT_IDLE;
	bool is_anothers = run_id && status->run_id != run_id;
	session->result->had_nothing_to_do = is_idle || is_anothers;
	if (!session->attachment || is_anothers)
		return true;
	if (!stop_and_restore(session, err))
		return false;

	/* Filters that cannot be read have let the same calls pass when it was attached. */
	if (is_idle || (study(session, true, err) && take_step(session, HS_ATTACHMENT_END, err)))
		return true;
	return hs_fail_within(
		err, "It records no more and runs its own code, but its trace lacks an end.");
}

bool hs_detach(pid_t pid, const struct hs_session_options *options,
               struct hs_session_result *result, struct hs_error *err)
{
	struct session session = { .options = options, .result = result };
	bool is_detached = open_session(&session, pid, err) && detach(&session, err);
	close_session(&session);
	return is_detached || hs_fail_within(err, "cannot detach from process %d", pid);
}

struct hs_watch {
	struct hs_tracee tracee;
	uint64_t attachment;
	uint64_t run_id;
};

struct hs_watch *hs_watch_open(pid_t pid, uint64_t run_id)
{
	struct hs_error unused;
	const struct hs_tracee_module *library;
	struct hs_watch *watch = hs_new(struct hs_watch);
	watch->run_id = run_id;
	if (hs_tracee_open(&watch->tracee, pid, &unused))
		watch->attachment = find_library(&watch->tracee, &library);
	return watch;
}

bool hs_watch_is_recording(const struct hs_watch *watch)
{
	struct hs_attachment_status status;
	return hs_tracee_read(&watch->tracee, watch->attachment, &status, sizeof(status)) &&
	       status.state == HS_ATTACHMENT_RECORDING && status.run_id == watch->run_id;
}

bool hs_watch_is_gone(const struct hs_watch *watch)
{
	return !hs_tracee_read(&watch->tracee, watch->attachment, &(char){ 0 }, 1);
}

void hs_watch_close(struct hs_watch *watch)
{
	hs_tracee_close(&watch->tracee);
	free(watch);
}

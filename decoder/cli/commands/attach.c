#include <signal.h>

#include "common/settings.h"
#include "decoder/base/clock.h"
#include "decoder/base/units.h"
#include "decoder/cli/attach/session.h"
#include "decoder/cli/command.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/run/destination.h"
#include "decoder/cli/run/environment.h"
#include "decoder/cli/run/keepers.h"
#include "decoder/cli/target.h"
#include "decoder/trace/remote.h"

enum {
	POLL_US = 50 * 1000
};

static struct {
	uint64_t duration_us;
	bool has_duration;
	bool background;
	uint64_t wait_us;
	bool trusts_seccomp;
} flags = { .wait_us = HS_SAFE_MOMENT_PATIENCE_US };

static const struct hs_option own_options[] = {
	{ "for", 0, "TIME", "detach after this long", HS_OPTION_DURATION(&flags.duration_us),
	  .given = &flags.has_duration },
	{ "background", .summary = "return once recording has begun; 'ctl PID detach' ends it",
	  HS_OPTION_SWITCH(&flags.background) },
	{ "wait", 0, "TIME", "how long to wait for a safe moment (default: 5s)",
	  HS_OPTION_DURATION(&flags.wait_us) },
	{ "trust-seccomp", .summary = "attach even if the process has a filter that cannot be read",
	  HS_OPTION_SWITCH(&flags.trusts_seccomp) },
	{ 0 },
};

static const struct hs_option *make_options(void)
{
	static struct hs_option *options;
	if (!options) {
		options = hs_alloc(hs_setting_count + HS_COUNT_OF(own_options), sizeof(*options));
		memcpy(options, hs_setting_options(), hs_setting_count * sizeof(*options));
		memcpy(options + hs_setting_count, own_options, sizeof(own_options));
	}
	return options;
}

/* From the flags and the inherited variables alike. The library has nowhere to complain. */
static bool read_settings(struct hs_settings *settings, struct hs_error *err)
{
	*settings = hs_settings_default();
	for (size_t i = 0; i < hs_setting_count; i++) {
		const struct hs_setting *setting = &hs_setting_table[i];
		const char *value = getenv(setting->variable);
		if (value && *value && !setting->parse(settings, value))
			return hs_fail_usage(err, "%s is '%s'\nIt must be %s.", setting->variable,
			                     value, setting->expected);
	}
	return true;
}

static bool check_usage(const struct hs_settings *settings, struct hs_error *err)
{
	if (!settings->patch)
		return hs_fail_usage(err, "attaching works by patching the allocator's entries\n"
		                          "Leave out --no-patch and HEAPSCRIBE_PATCH=0.");
	if (settings->snapshot_at_exit || settings->signal)
		return hs_fail_usage(
			err, "a snapshot must know every block, also those from before an attach\n"
			     "Leave out --snapshot and --signal, and their variables. To see what "
			     "grows: heapscribe growth");
	if (settings->python == HS_PYTHON_OBJECTS)
		return hs_fail_usage(err, "Python has chosen its allocator when it started\n"
		                          "Leave out --python objects, or use 'heapscribe run'.");
	if (settings->only)
		return hs_fail_usage(err,
		                     "--only chooses among programs that are started, and 'attach' "
		                     "follows no exec\nLeave it out, and its variable.");
	return !flags.background || !flags.has_duration ||
	       hs_fail_usage(err, "--background leaves nobody to detach after --for\n"
	                          "Give one of them. A shell's & works with --for.");
}

struct recording {
	pid_t pid;
	struct hs_settings settings;
	struct hs_session_options options;
	struct hs_session_result attached;
	struct hs_keepers keepers;
	sigset_t endings;
};

/* They are kept for later, so that Ctrl-C during the attach leads to a clean detach. */
static void block_endings(sigset_t *endings)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	sigemptyset(endings);
	for (size_t i = 0; i < HS_COUNT_OF(numbers); i++) {
		struct sigaction action;
		/* nohup ignores a hang-up. A shell's & ignores SIGINT, which a script may yet send.
		 */
		if (numbers[i] != SIGHUP || sigaction(SIGHUP, NULL, &action) != 0 ||
		    action.sa_handler != SIG_IGN)
			sigaddset(endings, numbers[i]);
	}
	sigprocmask(SIG_BLOCK, endings, NULL);
	signal(SIGPIPE, SIG_IGN);
}

static void wait_for_end(const struct recording *recording, const struct hs_watch *watch)
{
	struct hs_error unused;
	const char *trace = recording->attached.trace;
	hs_auto_remote struct hs_remote *remote =
		trace ? hs_remote_open(trace, false, &unused) : NULL;
	const uint64_t start_us = hs_clock_us(CLOCK_MONOTONIC);

	while (hs_watch_is_recording(watch) &&
	       !(remote && remote->control->state == HS_CONTROL_STOPPED)) {
		uint64_t passed_us = hs_clock_us(CLOCK_MONOTONIC) - start_us;
		if (flags.has_duration && passed_us >= flags.duration_us)
			return;
		uint64_t wait_us = flags.has_duration ? flags.duration_us - passed_us : POLL_US;
		const struct timespec wait = { .tv_nsec = (long)HS_MIN(wait_us, POLL_US) * 1000 };
		if (sigtimedwait(&recording->endings, NULL, &wait) > 0)
			return;
	}
}

/* A process that ends meanwhile has nothing left to undo. `*has_detached` is only ever set. */
static bool detach_from(const struct recording *recording, pid_t pid, bool *has_detached,
                        struct hs_error *err)
{
	struct hs_session_result result = { 0 };
	struct hs_watch *watch = hs_watch_open(pid, recording->options.run_id);
	bool was_recording = hs_watch_is_recording(watch);
	bool is_detached = !was_recording || hs_detach(pid, &recording->options, &result, err) ||
	                   hs_watch_is_gone(watch);
	hs_watch_close(watch);
	*has_detached |= was_recording && is_detached;
	return is_detached;
}

/* Each may have forked again before it was detached. */
static void detach_from_children(const struct recording *recording)
{
	for (bool has_detached = true; has_detached;) {
		has_detached = false;
		hs_written_traces traces = hs_destination_traces(recording->settings.output,
		                                                 recording->options.run_id);
		hs_vector_for_each(trace, &traces) {
			struct hs_error err;
			if (trace->is_running &&
			    !detach_from(recording, (pid_t)trace->pid, &has_detached, &err))
				hs_print_warning("%s", err.message);
		}
		hs_written_traces_free(&traces);
	}
}

static void say_what_next(const struct recording *recording, bool has_ended)
{
	const char *output = recording->settings.output;
	hs_written_traces traces = hs_destination_traces(output, recording->options.run_id);
	uint64_t size = 0;
	hs_vector_for_each(trace, &traces)
		size += trace->size;

	const char *what = has_ended ? "the program has ended" : "detached";
	hs_auto_free char *words = hs_written_traces_words(output, &traces);
	if (traces.count)
		hs_print_note("%s; wrote %s (%s). Next: heapscribe report %s", what,
		              HS_COUNTED(traces.count, "trace"), HS_SIZE(size), words);
	else
		hs_print_note("%s; the trace went to %s", what, output);
	hs_written_traces_free(&traces);
}

static bool record(struct recording *recording, struct hs_error *err)
{
	struct hs_watch *watch = hs_watch_open(recording->pid, recording->options.run_id);
	wait_for_end(recording, watch);
	bool is_detached = detach_from(recording, recording->pid, &(bool){ false }, err);
	detach_from_children(recording);
	hs_keepers_finish(&recording->keepers);
	if (is_detached && recording->settings.log != HS_LOG_QUIET)
		say_what_next(recording, hs_watch_is_gone(watch));
	hs_watch_close(watch);
	return is_detached;
}

static void say_that_it_records(const struct recording *recording)
{
	const char *trace = recording->attached.trace;
	hs_auto_free char *ending =
		flags.background
			? hs_format("End it with: heapscribe ctl %d detach", recording->pid)
		: flags.has_duration ? hs_format("It ends in %s.", HS_DURATION(flags.duration_us))
				     : hs_strdup("Ctrl-C ends it.");
	hs_print_note("recording process %d to %s, after a pause of %.1f ms. %s", recording->pid,
	              trace ? trace : recording->settings.output,
	              (double)recording->attached.pause_us / 1000, ending);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	struct recording recording = {
		.pid = (pid_t)hs_target_pid(call->operands.items[0]),
		.options = { flags.wait_us, flags.trusts_seccomp,
		             hs_query_symbol_options(&call->query), hs_new_run_id() },
	};
	if (!recording.pid)
		return hs_fail_usage(err, "'%s' is no process id\nFind the id with pidof or ps.",
		                     call->operands.items[0]);
	if (!read_settings(&recording.settings, err) || !check_usage(&recording.settings, err))
		return false;
	const char *output = recording.settings.output;
	if (!hs_destination_check_writable(output, err) ||
	    (hs_output_flag_given() && !hs_destination_clear(output, err)))
		return false;

	if (!hs_keepers_start(&recording.keepers, &recording.settings, recording.options.run_id,
	                      err))
		return false;
	block_endings(&recording.endings);
	if (!hs_attach(recording.pid, &recording.options, &recording.attached, err))
		return false;
	if (recording.settings.log != HS_LOG_QUIET)
		say_that_it_records(&recording);
	bool is_done = flags.background || record(&recording, err);
	free(recording.attached.trace);
	return is_done;
}

const struct hs_command hs_command_attach = {
	.name = "attach",
	.summary = "record a process that is running already",
	.description =
		"Loads the tracer into a running process, and records until Ctrl-C, --for or the "
		"end of the process. Then the process runs its own code again. Blocks from before "
		"are not known, so ask what is still live, and what grows. You need the right to "
		"trace the process, as a debugger does.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe attach --for 30s -o server.hst 4242",
	                  "Record half a minute." },
			{ "heapscribe attach --background --sample 512K 4242",
	                  "Record lightly, until 'heapscribe ctl 4242 detach'." },
			{ 0 },
		},
	.operands = "PID",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_SYMBOLS,
	.make_options = make_options,
	.run = run,
};

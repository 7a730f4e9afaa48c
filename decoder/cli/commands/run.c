#include <errno.h>
#include <time.h>

#include "common/settings.h"
#include "decoder/base/units.h"
#include "decoder/cli/command.h"
#include "decoder/cli/commands/leaks.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/run/child.h"
#include "decoder/cli/run/destination.h"
#include "decoder/cli/run/end_record.h"
#include "decoder/cli/run/environment.h"
#include "decoder/cli/run/keepers.h"
#include "decoder/cli/run/program.h"
#include "decoder/cli/run/runtimes.h"

/* As a shell has them. */
enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

static struct {
	bool leaks;
} flags;

static const struct hs_option *make_options(void)
{
	static struct hs_option *options;
	if (!options) {
		options = hs_alloc(hs_setting_count + 2, sizeof(*options));
		memcpy(options, hs_setting_options(), hs_setting_count * sizeof(*options));
		options[hs_setting_count] = (struct hs_option){
			"leaks", .summary = "take a snapshot at exit, and show the leaks on stderr",
			HS_OPTION_SWITCH(&flags.leaks)
		};
	}
	return options;
}

struct recording {
	const char *program;
	struct hs_settings settings;
	uint64_t run_id;
	bool is_traceable;
	struct hs_child_end end;
	struct hs_keepers keepers;
};

/* From the flags and the inherited variables alike. The library complains of a bad one. */
static struct hs_settings settings_in_force(void)
{
	struct hs_settings settings = hs_settings_default();
	for (size_t i = 0; i < hs_setting_count; i++) {
		const char *value = getenv(hs_setting_table[i].variable);
		if (value)
			hs_setting_table[i].parse(&settings, value);
	}
	return settings;
}

static bool fail_to_start(struct hs_invocation *call, bool was_found, struct hs_error *err)
{
	const char *program = call->operands.items[0];
	int error = errno;

	call->status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	if (error == ENOENT && was_found)
		return hs_fail(
			err, "cannot run '%s'\nThe interpreter or loader that it names is missing.",
			program);
	if (error == ENOENT && !strchr(program, '/'))
		return hs_fail(err, "cannot run '%s': command not found%s", program,
		               access(program, X_OK) == 0
		                       ? "\nFor the one in this folder, put ./ before it."
		                       : "");
	return hs_fail(err, "cannot run '%s': %s", program, strerror(error));
}

static bool warn_unless_traceable(const char *program, const char *path)
{
	struct hs_error why;
	if (hs_program_is_traceable(path, &why))
		return true;
	hs_print_warning("cannot trace '%s'\n%s\nIt runs all the same, and programs that it starts "
	                 "may be traced.",
	                 program, why.message);
	return false;
}

static void note_ending(const struct recording *recording, const hs_written_traces *traces)
{
	const struct hs_written_trace *last = NULL;
	hs_vector_for_each(trace, traces) {
		if (trace->pid == (uint32_t)recording->end.pid)
			last = trace;
	}
	if (!last)
		return;

	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	uint64_t time_us = (now_ns - HS_MIN(now_ns, last->start_unix_ns)) / 1000;

	/* Go's runtime, for one, ends by a system call that passes no hook. */
	const int signal = recording->end.signal;
	const struct hs_end_record end = { signal ? HS_END_SIGNAL : HS_END_IMMEDIATE_EXIT,
		                           (uint32_t)(signal ? signal : recording->end.status),
		                           time_us, hs_text_of(NULL) };
	struct hs_error err;
	if (!hs_trace_append_end(last->path, end, &err))
		hs_print_warning("%s", err.message);
}

static void say_why_no_trace(const struct recording *recording)
{
	if (!recording->is_traceable)
		hs_print_note("no trace was written");
	else if (recording->settings.only)
		hs_print_warning(
			"no trace was written\nNo traced program's name matched --only '%s'.",
			recording->settings.only);
	else
		hs_print_warning("'%s' wrote no trace\n"
		                 "It may have failed to load, or have removed the file.\n"
		                 "To see what the tracer does, record again with --log debug.",
		                 recording->program);
}

static void say_what_next(const struct recording *recording, const hs_written_traces *traces)
{
	uint64_t size = 0;
	bool any_running = false;
	hs_vector_for_each(trace, traces) {
		size += trace->size;
		any_running |= trace->is_running;
	}

	hs_auto_free char *words = hs_written_traces_words(recording->settings.output, traces);
	int signal = recording->end.signal;
	hs_print_note("%s%s%swrote %s (%s%s). Next: heapscribe %s %s", signal ? "killed by " : "",
	              signal ? HS_SIGNAL((unsigned)signal) : "", signal ? "; " : "",
	              HS_COUNTED(traces->count, "trace"), HS_SIZE(size),
	              any_running ? " so far; a process still runs" : "",
	              flags.leaks ? "leaks" : "report", words);
}

/* Whatever may stand in the way is said before the program runs. */
static bool prepare_leak_check(struct hs_invocation *call, struct hs_settings *settings,
                               struct hs_error *err)
{
	if (!flags.leaks)
		return !call->options->suppression_files.count ||
		       hs_fail_usage(err, "--suppressions needs --leaks");
	if (settings->sample_bytes || settings->paused)
		return hs_fail_usage(err, "--leaks must know every block\n"
		                          "Leave out --sample and --paused, and their variables.");
	if (hs_destination_is_stream(settings->output))
		return hs_fail_usage(err,
		                     "--leaks must read the trace back, so it must go to a file\n"
		                     "Give another -o, or give --snapshot exit instead.");
	hs_set_variable(HS_VARIABLE_PREFIX "SNAPSHOT", "exit");
	return true;
}

/* An image that an exec replaced has no exit. The next trace of that pid is its successor's. */
static bool was_replaced(const hs_written_traces *traces, const struct hs_written_trace *trace)
{
	for (const struct hs_written_trace *later = trace + 1;
	     later < traces->items + traces->count; later++) {
		if (later->pid == trace->pid)
			return true;
	}
	return false;
}

static void show_leaks(struct hs_invocation *call, const hs_written_traces *traces)
{
	struct hs_error err;
	call->out = hs_printer_for(stderr);
	call->query.leave_out = hs_warn_of_trace;
	hs_vector_for_each(trace, traces) {
		if (!trace->is_running && !was_replaced(traces, trace))
			hs_vector_push(&call->traces, hs_strdup(trace->path));
	}
	if (!call->traces.count)
		return;
	if (hs_write_leaks(call, &err))
		hs_print(&call->out, "\n");
	else
		hs_warn_of_trace(&call->query, &err);
	fflush(stderr);
}

static void conclude(struct hs_invocation *call, const struct recording *recording)
{
	const char *output = recording->settings.output;
	bool speaks = recording->settings.log != HS_LOG_QUIET;

	if (hs_destination_is_stream(output)) {
		if (speaks && recording->is_traceable)
			hs_print_note("the trace went to %s", output);
		return;
	}

	hs_written_traces traces = hs_destination_traces(output, recording->run_id);
	note_ending(recording, &traces);
	if (flags.leaks)
		show_leaks(call, &traces);
	if (!traces.count)
		say_why_no_trace(recording);
	else if (speaks)
		say_what_next(recording, &traces);
	hs_written_traces_free(&traces);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	struct recording recording = { call->operands.items[0], .settings = settings_in_force() };
	const char *output = recording.settings.output;

	hs_auto_free char *path = hs_program_find(recording.program);
	if (!path)
		return fail_to_start(call, false, err);
	if (!prepare_leak_check(call, &recording.settings, err) ||
	    !hs_environment_prepare(&recording.run_id, err) ||
	    !hs_destination_check_writable(output, err) ||
	    (hs_output_flag_given() && !hs_destination_clear(output, err)) ||
	    !hs_keepers_start(&recording.keepers, &recording.settings, recording.run_id, err))
		return false;

	if ((flags.leaks || recording.settings.snapshot_at_exit || recording.settings.signal) &&
	    !getenv(HS_VARIABLE_PREFIX "FREE_DEPTH"))
		hs_set_variable(HS_VARIABLE_PREFIX "FREE_DEPTH", "16");
	recording.is_traceable = warn_unless_traceable(recording.program, path);
	hs_runtimes_prepare(&recording.settings, path, call->operands.items);
	if (!hs_child_run(path, call->operands.items, &recording.end))
		return fail_to_start(call, true, err);

	hs_keepers_finish(&recording.keepers);
	conclude(call, &recording);
	if (recording.end.signal)
		hs_die_of_signal(recording.end.signal);
	call->status = recording.end.status;
	return true;
}

const struct hs_command hs_command_run = {
	.name = "run",
	.summary = "record a program",
	.description = "Runs a program with the tracer preloaded. Each process that it starts "
		       "writes a trace of "
		       "its own. Signals and the exit status are passed on. Each option sets the "
		       "variable of the "
		       "same name, such as HEAPSCRIBE_MAX_SIZE. -o FILE replaces an earlier trace "
		       "of that name.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe run -o server.hst -- ./server --port 8080",
	                  "Record every allocation." },
			{ "heapscribe run -o traces/ --only 'cc1*' -- make -j8",
	                  "Record the compilers of a build, one trace each." },
			{ "heapscribe run --leaks -- ./test", "Record, and show what was lost." },
			{ "heapscribe run --sample 512K --keep 64M -- ./server",
	                  "Record lightly enough to leave it on." },
			{ 0 },
		},
	.operands = "[--] PROGRAM [ARGUMENT...]",
	.least_operands = 1,
	.most_operands = HS_ANY_NUMBER,
	.operands_end_options = true,
	.takes = HS_TAKES_SUPPRESSIONS,
	.make_options = make_options,
	.run = run,
};

#include "decoder/base/units.h"
#include "decoder/cli/attach/session.h"
#include "decoder/cli/command.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/target.h"
#include "decoder/trace/remote.h"

static struct {
	uint64_t wait_us;
	bool has_wait;
} flags = { .wait_us = 500000 };

static const struct hs_option options[] = {
	{ "wait", 0, "TIME",
	  "how long to wait for the process to act (default: 0.5s; to detach, 5s)",
	  HS_OPTION_DURATION(&flags.wait_us), .given = &flags.has_wait },
	{ 0 },
};

static const struct action {
	const char *word;
	enum hs_control_action request; /* 0: none. */
	bool takes_name;
	const char *default_name;
	const char *deed; /* Completes "The process has ...". */
} actions[] = {
	{ "mark", HS_CONTROL_MARK, true, NULL, "set the mark" },
	{ "pause", HS_CONTROL_PAUSE, false, "", "paused recording" },
	{ "resume", HS_CONTROL_RESUME, false, "", "resumed recording" },
	{ "snapshot", HS_CONTROL_SNAPSHOT, true, "snapshot", "taken the snapshot" },
	{ "status", 0, false, "", NULL },
	{ "detach", 0, false, "", NULL },
};

/* Returns NULL for wrong usage. */
static const struct action *parse(char const *const *words, struct hs_control_request *request,
                                  struct hs_error *err)
{
	const struct action *action = actions;
	while (action < actions + HS_COUNT_OF(actions) && strcmp(action->word, words[0]) != 0)
		action++;
	if (action == actions + HS_COUNT_OF(actions)) {
		hs_fail(err,
		        "'%s' is no action\n"
		        "After the process comes mark NAME, pause, resume, snapshot, status or "
		        "detach.",
		        words[0]);
		return NULL;
	}

	const char *name = words[1] ? words[1] : action->default_name;
	if (words[1] && !action->takes_name) {
		hs_fail(err, "'%s' takes no name, but was given '%s'", action->word, name);
	} else if (!name || (action->takes_name && !*name)) {
		hs_fail(err, "'%s' needs a name\nLater, mark:NAME stands for this moment.",
		        action->word);
	} else if (strlen(name) >= sizeof(request->name)) {
		hs_fail(err, "the name is too long\nIt may have %zu bytes.",
		        sizeof(request->name) - 1);
	} else {
		request->action = action->request;
		memcpy(request->name, name, strlen(name) + 1);
		return action;
	}
	return NULL;
}

static const char *state_name(const struct hs_remote *remote)
{
	uint32_t state = remote->control->state;
	return state == HS_CONTROL_RECORDING ? "recording"
	       : state == HS_CONTROL_PAUSED  ? "paused"
	                                     : "stopped";
}

static void write_json(struct hs_json *json, const struct hs_remote *remote,
                       const struct action *action, bool is_done)
{
	hs_json_begin_document(json);
	hs_json_raw(json, "caveats", "[]");
	hs_json_string(json, "action", action->word);
	hs_json_bool(json, "done", is_done);
	hs_json_uint(json, "pid", remote->pid);
	hs_json_string(json, "state", state_name(remote));
	hs_json_uint(json, "queued", hs_remote_queued(remote));
	hs_json_string(json, "trace", hs_trace_path(remote->trace));
	hs_json_uint(json, "trace_bytes", hs_remote_trace_bytes(remote));
	hs_json_uint(json, "sample_bytes", hs_trace_process(remote->trace)->sample_bytes);
	hs_json_end_document(json);
}

static void print_status(const struct hs_printer *out, const struct hs_remote *remote)
{
	const struct hs_process_record *process = hs_trace_process(remote->trace);

	hs_print(out, "process  %u, %s\n", remote->pid, process->executable.bytes);
	hs_print(out, "state    ");
	hs_print_styled(out, HS_STYLE_FIGURE, "%s", state_name(remote));
	if (process->sample_bytes)
		hs_print(out, ", sampled once in %s", HS_SIZE(process->sample_bytes));
	hs_print(out, "\ntrace    %s, %s\n", hs_trace_path(remote->trace),
	         HS_SIZE(hs_remote_trace_bytes(remote)));
	hs_print(out, "queued   %s\n", HS_COUNTED(hs_remote_queued(remote), "request"));
}

/* By its pid, the process needs no trace file: a command that was killed may have left none. */
static pid_t find_process(const char *word, struct hs_error *err)
{
	if (hs_target_pid(word))
		return (pid_t)hs_target_pid(word);
	hs_auto_remote struct hs_remote *remote = hs_remote_open(word, false, err);
	return remote ? (pid_t)remote->pid : 0;
}

static bool detach(struct hs_invocation *call, struct hs_error *err)
{
	const struct hs_session_options session = {
		.patience_us = flags.has_wait ? flags.wait_us : HS_SAFE_MOMENT_PATIENCE_US,
	};
	struct hs_session_result result = { 0 };
	pid_t pid = find_process(call->operands.items[0], err);
	if (!pid || !hs_detach(pid, &session, &result, err))
		return false;

	if (!call->options->json) {
		hs_print(&call->out,
		         result.had_nothing_to_do
		                 ? "Process %d was not being recorded.\n"
		                 : "Process %d records no more, and runs its own code again.\n",
		         pid);
		return true;
	}
	hs_json_begin_document(&call->json);
	hs_json_raw(&call->json, "caveats", "[]");
	hs_json_string(&call->json, "action", "detach");
	hs_json_bool(&call->json, "done", !result.had_nothing_to_do);
	hs_json_uint(&call->json, "pid", (uint64_t)pid);
	hs_json_string(&call->json, "state", "detached");
	hs_json_uint(&call->json, "pause_us", result.pause_us);
	hs_json_end_document(&call->json);
	return true;
}

static bool refuse_snapshot_after_attach(const struct hs_remote *remote,
                                         const struct action *action, struct hs_error *err)
{
	return action->request != HS_CONTROL_SNAPSHOT ||
	       !hs_trace_process(remote->trace)->is_attached ||
	       hs_fail(err,
	               "process %u was attached to, so a snapshot could not know every block\n"
	               "Set a mark instead, and see what grows: heapscribe growth --from mark:NAME",
	               remote->pid);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	struct hs_control_request request = { 0 };
	const struct action *action = parse(call->operands.items + 1, &request, err);
	if (!action) {
		err->is_usage = true;
		return false;
	}
	if (strcmp(call->operands.items[0], "-") == 0)
		return hs_fail_usage(err, "'ctl' needs a pid or a file, not standard input");
	if (strcmp(action->word, "detach") == 0)
		return detach(call, err);

	hs_auto_free char *path = hs_target_path(call->operands.items[0], err);
	hs_auto_remote struct hs_remote *remote =
		path ? hs_remote_open(path, action->request != 0, err) : NULL;
	bool is_done = true;
	if (!remote || !refuse_snapshot_after_attach(remote, action, err) ||
	    (action->request && !hs_remote_send(remote, &request, flags.wait_us, &is_done, err)))
		return false;

	if (action->request == HS_CONTROL_SNAPSHOT && hs_trace_process(remote->trace)->sample_bytes)
		hs_print_warning(
			"process %u is sampled\n"
			"'leaks' and 'retainers' need every block: record without --sample.",
			remote->pid);
	if (call->options->json)
		write_json(&call->json, remote, action, is_done);
	else if (!action->request)
		print_status(&call->out, remote);
	else if (is_done)
		hs_print(&call->out, "Process %u has %s.\n", remote->pid, action->deed);
	else
		hs_print(&call->out, "Queued: process %u will act when it next allocates.\n",
		         remote->pid);
	return true;
}

const struct hs_command hs_command_ctl = {
	.name = "ctl",
	.summary = "mark, pause, resume, snapshot or detach from a running process",
	.description =
		"Steers a traced process through its trace file, which you must be allowed to "
		"write. ACTION is mark NAME, pause, resume, snapshot [NAME] or status. The "
		"process acts when it next allocates, so the request to an idle one stays queued. "
		"The action detach ends what 'attach' has begun, and takes the right to trace.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe ctl 4242 mark warm",
	                  "Name this moment, for --from mark:warm." },
			{ "heapscribe ctl server.hst status",
	                  "See whether it is still recording." },
			{ 0 },
		},
	.operands = "PID|TRACE ACTION [NAME]",
	.least_operands = 2,
	.most_operands = 3,
	.takes = HS_TAKES_JSON,
	.options = options,
	.run = run,
};

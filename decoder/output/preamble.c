#include "decoder/output/preamble.h"

#include "decoder/base/units.h"
#include "decoder/output/escape.h"

enum {
	LEAST_ENDING_COLUMNS = 32, /* Only a long path after exec is worth cutting. */
	MOST_PROCESSES_LISTED = 10,
};

/* The caller frees the vector. */
static hs_word_list arguments_of(const struct hs_process_record *process)
{
	const struct hs_text *arguments = &process->arguments;
	hs_word_list words = { 0 };

	for (size_t at = 0; at < arguments->size; at += strlen(arguments->bytes + at) + 1)
		hs_vector_push(&words, arguments->bytes + at);
	return words;
}

char *hs_command_text(const struct hs_process_record *process)
{
	hs_word_list words = arguments_of(process);
	if (!words.count)
		hs_vector_push(&words, process->executable.bytes);
	char *text = hs_shell_join(words.items, words.count);
	hs_vector_free(&words);
	return text;
}

bool hs_ending_is_unremarkable(const struct hs_ending *ending)
{
	return hs_ending_is_complete(ending) && ending->record.code == 0;
}

void hs_print_caveats(const struct hs_printer *out, const struct hs_input *input)
{
	hs_auto_caveats hs_caveats caveats = hs_caveats_of(input);
	hs_vector_for_each(caveat, &caveats)
		hs_print_wrapped(out, 0, caveat->text);
}

void hs_print_process(const struct hs_printer *out, const struct hs_input *input,
                      uint64_t duration_us)
{
	const struct hs_process_record *process = input->process;
	const struct hs_ending *ending = &input->ending;
	hs_auto_free char *command = hs_command_text(process);
	hs_auto_free char *line = hs_escape_to_fit(command, out->fits_names ? out->width : 400);
	hs_print_styled(out, HS_STYLE_HEADING, "%s", line);

	hs_auto_free char *phrase = hs_ending_text(ending);
	hs_auto_free char *when = hs_format(" after %s.", HS_DURATION(duration_us));
	size_t used = input->paths.count
	                      ? hs_print(out, "\n%s together. The run ",
	                                 HS_COUNTED(input->replay->members.count, "process"))
	                      : hs_print(out, "\nProcess %u ", process->pid);
	hs_print_fitted(out, hs_ending_is_unremarkable(ending) ? HS_STYLE_PLAIN : HS_STYLE_WARNING,
	                phrase,
	                HS_MAX(hs_printer_room(out, used + strlen(when)), LEAST_ENDING_COLUMNS));
	hs_print(out, "%s\n", when);
	hs_print_caveats(out, input);
}

static void print_snapshot(const struct hs_printer *out, const struct hs_input *input)
{
	const struct hs_snapshot_info *snapshot = &input->graph->snapshot;
	hs_auto_free char *command = hs_command_text(input->process);
	hs_print_fitted(out, HS_STYLE_HEADING, command, out->width);
	hs_print(out, "\nSnapshot '%s' of process %u after %s, with %s.\n",
	         snapshot->note.name.bytes, input->process->pid,
	         HS_DURATION(snapshot->instant.time_us),
	         HS_COUNTED(snapshot->note.threads, "thread"));
	hs_print_caveats(out, input);
}

static void print_snapshots(const struct hs_printer *out, const struct hs_input *input)
{
	hs_print_styled(out, HS_STYLE_HEADING, "The snapshots of %s",
	                HS_COUNTED(input->judged.count, "process"));
	hs_print(out, "\n");
	hs_print_caveats(out, input);
	size_t count = 0;
	hs_vector_for_each(process, &input->judged) {
		if (process->lost_bytes && count++ < MOST_PROCESSES_LISTED)
			hs_print(out, "  %*s lost by %s, process %u: %s\n", HS_SIZE_COLUMNS,
			         HS_SIZE(process->lost_bytes), basename(process->executable),
			         process->pid, process->path);
	}
	if (count > MOST_PROCESSES_LISTED)
		hs_print(out, "  and by %s; --json --merge lists all\n",
		         HS_COUNTED(count - MOST_PROCESSES_LISTED, "more process"));
}

void hs_print_preamble(const struct hs_printer *out, const struct hs_input *input)
{
	const struct hs_instant stop = hs_input_stop(input);
	if (!input->process && input->paths.count) {
		print_snapshots(out, input);
	} else if (!input->process) {
		hs_print_caveats(out, input);
	} else if (input->flags & HS_INPUT_MAY_BE_IMAGE) {
		print_snapshot(out, input);
	} else {
		hs_print_process(out, input, input->end.time_us);
		if (input->from.event || stop.event < input->end.event)
			hs_print(out, "From %s (event %s) to %s (event %s).\n",
			         HS_DURATION(input->from.time_us), HS_COUNT(input->from.event),
			         HS_DURATION(stop.time_us), HS_COUNT(stop.event));
	}
	if (hs_filter_is_active(&input->filter))
		hs_print(out, "Only the blocks that pass the filters are counted.\n");
}

static const char *ending_name(const struct hs_ending *ending)
{
	static const char *const reasons[] = {
		[HS_END_NONE] = "unknown",         [HS_END_EXIT] = "exit",
		[HS_END_IMMEDIATE_EXIT] = "_exit", [HS_END_EXEC] = "exec",
		[HS_END_SIGNAL] = "signal",        [HS_END_STOPPED] = "stopped",
		[HS_END_DETACHED] = "detached",
	};
	static const char *const kinds[] = {
		[HS_ENDING_LACKING] = "unknown",
		[HS_ENDING_RUNNING] = "running",
		[HS_ENDING_CUT_SHORT] = "cut",
		[HS_ENDING_DAMAGED] = "damaged",
	};

	if (ending->kind != HS_ENDING_RECORDED)
		return kinds[ending->kind];
	return reasons[ending->record.reason < HS_COUNT_OF(reasons) ? ending->record.reason : 0];
}

void hs_json_ending(struct hs_json *json, const struct hs_ending *ending)
{
	const struct hs_end_record *end = &ending->record;

	hs_json_begin_object(json, "ending");
	hs_json_string(json, "kind", ending_name(ending));
	hs_json_uint_or_null(json, "status", end->code & 0xff,
	                     end->reason == HS_END_EXIT || end->reason == HS_END_IMMEDIATE_EXIT);
	hs_json_uint_or_null(json, "signal", end->code, end->reason == HS_END_SIGNAL);
	hs_json_string(json, "detail", end->detail.size ? end->detail.bytes : ending->problem);
	hs_json_end_object(json);
}

void hs_json_command_members(struct hs_json *json, const struct hs_process_record *process)
{
	hs_word_list words = arguments_of(process);
	hs_json_uint(json, "pid", process->pid);
	hs_json_uint(json, "ppid", process->ppid);
	hs_json_begin_array(json, "command");
	hs_vector_for_each(word, &words)
		hs_json_string(json, NULL, *word);
	hs_json_end_array(json);
	hs_json_string(json, "executable", process->executable.bytes);
	hs_vector_free(&words);
}

static void write_process(struct hs_json *json, const struct hs_process_record *process)
{
	hs_json_begin_object(json, "process");
	hs_json_command_members(json, process);
	hs_json_string(json, "host", process->host.bytes);
	hs_json_string(json, "allocator",
	               process->allocator.size ? process->allocator.bytes : NULL);
	hs_json_uint(json, "start_unix_us", process->start_unix_ns / 1000);
	hs_json_bool(json, "forked", process->origin == HS_ORIGIN_FORK);
	hs_json_bool(json, "attached", process->is_attached);
	hs_json_end_object(json);
}

void hs_json_caveats(struct hs_json *json, const char *key, const struct hs_input *input)
{
	hs_auto_caveats hs_caveats caveats = hs_caveats_of(input);
	hs_json_begin_array(json, key);
	hs_vector_for_each(caveat, &caveats) {
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "kind", caveat->kind);
		hs_json_string(json, "text", caveat->text);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_json_process_members(struct hs_json *json, const struct hs_input *input)
{
	hs_json_string(json, "trace", input->path);
	write_process(json, input->process);
	bool is_complete = hs_ending_is_complete(&input->ending);
	if (input->paths.count) {
		hs_vector_for_each(member, &input->replay->members)
			is_complete &= hs_ending_is_complete(&(*member)->ending);
		hs_json_uint(json, "merged", input->replay->members.count);
	}
	hs_json_bool(json, "complete", is_complete);
	hs_json_ending(json, &input->ending);
	hs_json_bool(json, "sampled", input->process->sample_bytes != 0);
	hs_json_uint(json, "sample_bytes", input->process->sample_bytes);
	hs_json_caveats(json, "caveats", input);
}

static void write_snapshot(struct hs_json *json, const struct hs_graph *graph)
{
	const struct hs_snapshot_note *note = &graph->snapshot.note;
	hs_json_begin_object(json, "snapshot");
	hs_json_string(json, "name", note->name.bytes);
	hs_json_uint(json, "time_us", graph->snapshot.instant.time_us);
	hs_json_uint(json, "pause_us", note->pause_us);
	hs_json_uint(json, "threads", note->threads);
	hs_json_bool(json, "partial", hs_snapshot_is_partial(&graph->snapshot));
	hs_json_string(json, "blind_spot", hs_snapshot_blind_spot(&graph->snapshot));
	hs_json_bool(json, "contents", note->has_contents);
	hs_json_bool(json, "excerpt", graph->is_excerpt);
	hs_json_end_object(json);
}

static void write_snapshots(struct hs_json *json, const struct hs_input *input)
{
	hs_json_string(json, "trace", input->path);
	hs_json_uint(json, "merged", input->judged.count);
	hs_json_caveats(json, "caveats", input);
	hs_json_begin_array(json, "processes");
	hs_vector_for_each(process, &input->judged) {
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "trace", process->path);
		hs_json_uint(json, "pid", process->pid);
		hs_json_string(json, "executable", process->executable);
		hs_json_uint(json, "lost_bytes", process->lost_bytes);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_json_preamble_members(struct hs_json *json, const struct hs_input *input)
{
	if (!input->process && input->paths.count) {
		write_snapshots(json, input);
		return;
	}
	if (!input->process) {
		hs_json_string(json, "report", input->path);
		hs_json_bool(json, "complete",
		             json_is_true(json_object_get(input->saved.members, "complete")));
		hs_json_bool(json, "sampled", input->saved.profile.is_sampled);
		hs_json_caveats(json, "caveats", input);
		return;
	}
	hs_json_process_members(json, input);
	if (input->flags & HS_INPUT_MAY_BE_IMAGE) {
		write_snapshot(json, input->graph);
		return;
	}
	hs_json_bool(json, "paused", input->replay->totals.pauses != 0);
	hs_json_uint(json, "duration_us", input->end.time_us);
	hs_json_uint(json, "from_us", input->from.time_us);
	hs_json_uint(json, "to_us", hs_input_stop(input).time_us);
}

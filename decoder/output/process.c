#include "decoder/output/process.h"

#include "decoder/output/escape.h"
#include "decoder/output/units.h"

/* Only a long path after exec is worth cutting. */
enum {
	LEAST_ENDING_COLUMNS = 32
};

typedef HS_VECTOR(const char *) word_list;

/* The caller frees the vector. */
static word_list arguments_of(const struct hs_process_record *process)
{
	const struct hs_text *arguments = &process->arguments;
	word_list words = { 0 };

	for (size_t at = 0; at < arguments->size; at += strlen(arguments->bytes + at) + 1)
		hs_vector_push(&words, arguments->bytes + at);
	return words;
}

char *hs_command_text(const struct hs_process_record *process)
{
	word_list words = arguments_of(process);
	if (!words.count)
		hs_vector_push(&words, process->executable.bytes);
	char *text = hs_shell_join(words.items, words.count);
	hs_vector_free(&words);
	return text;
}

static char *end_record_text(const struct hs_end_record *end)
{
	switch (end->reason) {
	case HS_END_EXIT:
		return hs_format("exited with status %u", end->code & 0xff);
	case HS_END_IMMEDIATE_EXIT:
		return hs_format("called _exit with status %u", end->code & 0xff);
	case HS_END_EXEC:
		return hs_format("called exec for '%.*s'", (int)end->detail.size,
		                 end->detail.size ? end->detail.bytes : "");
	case HS_END_SIGNAL:
		return hs_format("was killed by %s", HS_SIGNAL(end->code));
	case HS_END_STOPPED:
		return hs_strdup("ran on when the tracer stopped");
	default:
		return hs_strdup("ended");
	}
}

char *hs_ending_text(const struct hs_ending *ending)
{
	static const char *const phrases[] = {
		[HS_ENDING_LACKING] = "was killed or crashed",
		[HS_ENDING_RUNNING] = "is still running",
		[HS_ENDING_CUT_SHORT] = "has a trace that is cut short",
		[HS_ENDING_DAMAGED] = "has a trace that is damaged",
	};

	if (ending->kind == HS_ENDING_RECORDED)
		return end_record_text(&ending->record);
	return hs_strdup(phrases[ending->kind]);
}

bool hs_ending_is_unremarkable(const struct hs_ending *ending)
{
	return hs_ending_is_complete(ending) && ending->record.code == 0;
}

void hs_print_process(const struct hs_printer *out, const struct hs_process_record *process,
                      const struct hs_ending *ending, uint64_t duration_us)
{
	hs_auto_free char *command = hs_command_text(process);
	hs_auto_free char *line = hs_escape_to_fit(command, out->fits_names ? out->width : 400);
	hs_print_styled(out, HS_STYLE_HEADING, "%s", line);

	hs_auto_free char *phrase = hs_ending_text(ending);
	hs_auto_free char *when = hs_format(" after %s.", HS_DURATION(duration_us));
	size_t used = hs_print(out, "\nProcess %u ", process->pid);
	hs_print_fitted(out, hs_ending_is_unremarkable(ending) ? HS_STYLE_PLAIN : HS_STYLE_WARNING,
	                phrase,
	                HS_MAX(hs_printer_room(out, used + strlen(when)), LEAST_ENDING_COLUMNS));
	hs_print(out, "%s\n", when);
}

static const char *ending_name(const struct hs_ending *ending)
{
	static const char *const reasons[] = {
		[HS_END_NONE] = "unknown",         [HS_END_EXIT] = "exit",
		[HS_END_IMMEDIATE_EXIT] = "_exit", [HS_END_EXEC] = "exec",
		[HS_END_SIGNAL] = "signal",        [HS_END_STOPPED] = "stopped",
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

static void write_ending(struct hs_json *json, const struct hs_ending *ending)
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

static void write_process(struct hs_json *json, const struct hs_process_record *process)
{
	word_list words = arguments_of(process);

	hs_json_begin_object(json, "process");
	hs_json_uint(json, "pid", process->pid);
	hs_json_uint(json, "ppid", process->ppid);
	hs_json_begin_array(json, "command");
	hs_vector_for_each(word, &words)
		hs_json_string(json, NULL, *word);
	hs_json_end_array(json);
	hs_json_string(json, "executable", process->executable.bytes);
	hs_json_string(json, "host", process->host.bytes);
	hs_json_string(json, "allocator",
	               process->allocator.size ? process->allocator.bytes : NULL);
	hs_json_uint(json, "start_unix_us", process->start_unix_ns / 1000);
	hs_json_bool(json, "forked", process->origin == HS_ORIGIN_FORK);
	hs_json_end_object(json);
	hs_vector_free(&words);
}

void hs_json_process_members(struct hs_json *json, const struct hs_replay *replay,
                             const struct hs_ending *ending)
{
	hs_json_string(json, "trace", replay->path);
	write_process(json, replay->process);
	hs_json_bool(json, "complete", hs_ending_is_complete(ending));
	write_ending(json, ending);
	hs_json_bool(json, "sampled", replay->process->sample_bytes != 0);
	hs_json_uint(json, "sample_bytes", replay->process->sample_bytes);
}

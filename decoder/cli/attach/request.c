#include "decoder/cli/attach/request.h"

#include "common/settings.h"
#include "decoder/cli/attach/output.h"
#include "decoder/cli/run/destination.h"

#define DELETED " (deleted)"

const char *hs_requested_output(void)
{
	struct hs_settings settings = hs_settings_default();
	const char *value = getenv(HS_VARIABLE_PREFIX "OUTPUT");
	return value && *value ? value : settings.output;
}

/* NULL for the default. */
static const char *value_for_library(const struct hs_setting *setting, bool is_by_path)
{
	const char *value = getenv(setting->variable);
	/* Its standard error is the program's, so it speaks only if it is asked to say everything.
	 */
	if (strcmp(setting->flag, "log") == 0)
		return value && strcasecmp(value, "debug") == 0 ? value : "quiet";
	/* A child would have no way to open a trace of its own. */
	if (strcmp(setting->flag, "follow") == 0 && !is_by_path)
		return "0";
	return value && *value ? value : NULL;
}

static bool write_variables(struct hs_attachment_request *request)
{
	char *next = request->variables, *end = next + sizeof(request->variables) - 1;
	for (size_t i = 0; i < hs_setting_count && next < end; i++) {
		const struct hs_setting *setting = &hs_setting_table[i];
		const char *value =
			value_for_library(setting, request->output == HS_OUTPUT_BY_PATH);
		if (value)
			next += snprintf(next, (size_t)(end - next), "%s=%s", setting->variable,
			                 value) +
			        1;
	}
	return next < end;
}

/* A server that has changed what ps shows leaves a tail of NULs. */
static void copy_arguments(struct hs_attachment_request *request, pid_t tid)
{
	size_t size;
	hs_auto_free char *arguments = hs_proc_text(tid, "cmdline", &size);
	size = HS_MIN(size, sizeof(request->arguments) - 1);
	while (size && (!arguments[size - 1] || arguments[size - 1] == ' '))
		size--;
	memcpy(request->arguments, arguments, size);
	request->argument_bytes = (uint32_t)size + 1;
}

static void name_program(struct hs_attachment_request *request, const char *path)
{
	size_t length = strlen(path);
	if (length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
		length -= strlen(DELETED);
	snprintf(request->executable, sizeof(request->executable), "%.*s", (int)length, path);
	snprintf(request->program, sizeof(request->program), "%.128s",
	         basename(request->executable));
}

bool hs_request_describe(struct hs_attachment_request *request, const struct hs_tracee *tracee,
                         const struct hs_tracee_filters *filters, struct hs_error *err)
{
	request->output = hs_destination_is_stream(hs_requested_output()) ? HS_OUTPUT_SENT_STREAM
	                  : hs_tracee_shares_our_files(tracee)            ? HS_OUTPUT_BY_PATH
	                                                                  : HS_OUTPUT_SENT_FILE;
	if (!getcwd(request->directory, sizeof(request->directory)))
		return hs_fail(err, "This command's own folder is gone. Change to another.");
	name_program(request, tracee->executable->path);
	copy_arguments(request, tracee->live_thread);
	if (!write_variables(request))
		return hs_fail(err, "The settings are too long. Give a shorter -o PATH.");
	return hs_filters_to_text(filters, request->filters, sizeof(request->filters)) ||
	       hs_fail(err, "Its seccomp filters are too long for the tracer to obey.");
}

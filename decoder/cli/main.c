/* decoder/cli/main.c: picks the command, and turns its outcome into an exit status. */
#include <signal.h>
#include <sys/resource.h>

#include "decoder/cli/arguments.h"
#include "decoder/cli/completion.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/help.h"
#include "decoder/cli/library.h"
#include "decoder/cli/man_page.h"
#include "decoder/output/file.h"

static bool print_version(struct hs_invocation *call, struct hs_error *err)
{
	(void)err;
	hs_print(&call->out, "heapscribe " HS_VERSION "\n");
	return true;
}

static bool print_library(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_free char *path = hs_library_find(err);
	if (path)
		fprintf(call->out.file, "%s\n", path); /* Unescaped: it is for scripts. */
	return path != NULL;
}

static bool print_man_page(struct hs_invocation *call, struct hs_error *err)
{
	(void)err;
	hs_print_man_page(call->out.file);
	return true;
}

static bool print_help(struct hs_invocation *call, struct hs_error *err)
{
	(void)err;
	if (call->command)
		hs_print_command_help(&call->out, call->command);
	else
		hs_print_overview(&call->out);
	return true;
}

typedef bool action(struct hs_invocation *call, struct hs_error *err);

static bool with_output(action *act, const char *path, struct hs_invocation *call,
                        struct hs_error *err)
{
	const struct hs_output_request request = {
		.path = path,
		.is_private = call->command && call->command->private_output,
		.inputs = call->operands.items,
		.input_count = call->operands.count,
	};
	struct hs_output_file output;
	if (!hs_output_file_open(&output, &request, err))
		return false;

	call->out = hs_printer_for(output.stream);
	call->json.file = output.stream;
	bool done = act(call, err);
	hs_progress_clear();
	hs_apply_strict(call);
	if (!done) {
		hs_output_file_discard(&output);
		return false;
	}
	/* Nothing may fail once the output has been replaced. */
	hs_query_warn_of_unused_suppressions(&call->query);
	return hs_output_file_commit(&output, err);
}

/* A merged run has a trace open for each process that ran at one moment. */
static void allow_many_files(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static bool run_command(struct hs_invocation *call, char **words, struct hs_error *err)
{
	bool wants_help = false;
	if (!hs_arguments_parse(call, words, &wants_help, err)) {
		err->is_usage = true;
		return false;
	}
	if (wants_help)
		return with_output(print_help, NULL, call, err);

	/* A program that we start must inherit the dispositions that we did. */
	if (!call->command->operands_end_options) {
		signal(SIGPIPE, SIG_DFL); /* A reader that has left ends the work, quietly. */
		signal(SIGXFSZ, SIG_IGN); /* A file that is too large is a write error. */
		hs_out_of_memory_catch_crashes();
		allow_many_files();
	}
	return hs_query_prepare(&call->query, err) &&
	       with_output(call->command->run, call->options->output, call, err);
}

static bool names_a_trace(const char *word)
{
	return strcmp(word, "-") == 0 || access(word, F_OK) == 0 ||
	       (word[0] != '-' && strpbrk(word, "./"));
}

static bool dispatch(struct hs_invocation *call, char **words, struct hs_error *err)
{
	const char *first = words[0];

	if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
		return with_output(print_help, NULL, call, err);
	if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0)
		return with_output(print_version, NULL, call, err);
	if (strcmp(first, "--library") == 0)
		return with_output(print_library, NULL, call, err);
	if (strcmp(first, "--man-page") == 0)
		return with_output(print_man_page, NULL, call, err);
	if (strcmp(first, "--complete") == 0) {
		hs_print_completions(stdout, words + 1);
		return true;
	}

	call->command = hs_command_find(first);
	if (call->command)
		return run_command(call, words + 1, err);

	call->command = hs_command_find("report");
	if (names_a_trace(first) || (first[0] == '-' && words[1]))
		return run_command(call, words, err);

	return hs_fail_unknown_command(first, err);
}

int main(int argc, char **argv)
{
	/* One write for each message, so that it does not mix with a traced program's. */
	static char stderr_buffer[BUFSIZ];
	setvbuf(stderr, stderr_buffer, _IOFBF, sizeof(stderr_buffer));

	if (argc < 2) {
		const struct hs_printer out = hs_printer_for(stderr);
		hs_print_overview(&out);
		return HS_STATUS_USAGE;
	}

	struct hs_invocation call = { .options = hs_shared_options() };
	call.query = (struct hs_query){ call.options, hs_stderr_warner, hs_progress_show,
		                        .leave_out = hs_leave_out };
	struct hs_error err;
	if (!dispatch(&call, argv + 1, &err))
		hs_report_failure(&call, &err);
	hs_query_free(&call.query);
	hs_path_list_free(&call.traces);
	hs_vector_free(&call.operands);
	return call.status;
}

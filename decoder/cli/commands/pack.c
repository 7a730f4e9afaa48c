#include "decoder/output/pack.h"
#include "decoder/cli/command.h"
#include "decoder/output/file.h"
#include <errno.h>
#include <sys/stat.h>

static struct {
	const char *output;
	bool slim;
} flags;

static const struct hs_option options[] = {
	{ "output", 'o', "PATH", "write to this file; for a folder of traces, into this folder",
	  HS_OPTION_TEXT(&flags.output) },
	{ "slim",
	  .summary = "leave out the blocks' addresses and the snapshots, for a much smaller file",
	  HS_OPTION_SWITCH(&flags.slim) },
	{ 0 },
};

static bool pack_trace(struct hs_invocation *call, const char *path, const char *output,
                       struct hs_error *err)
{
	const struct hs_output_request request = { output, true, call->operands.items, 1 };
	struct hs_output_file file;
	if (!hs_output_file_open(&file, &request, err))
		return false;
	call->out.file = file.stream;

	struct hs_input *input =
		hs_refuse_terminal(call, err)
			? hs_input_open(&call->query, path, HS_INPUT_REWINDABLE, err)
			: NULL;
	struct hs_pack pack = { .slim = flags.slim };
	if (input) {
		hs_pack_listen(&pack, input->replay);
		hs_input_play(input);
	}
	const bool done = input && hs_pack_write(&pack, input->replay, file.stream, err);
	hs_pack_free(&pack);
	hs_input_close(input);
	if (done)
		return hs_output_file_commit(&file, err);
	hs_output_file_discard(&file);
	return false;
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	const char *operand = call->operands.items[0];
	if (!hs_find_traces(call, err))
		return false;
	if (strcmp(call->traces.items[0], operand) == 0)
		return pack_trace(call, operand, flags.output, err);

	if (!flags.output || strcmp(flags.output, "-") == 0)
		return hs_fail_usage(err, "a folder of traces is packed into another\n"
		                          "Name that with -o FOLDER.");
	if (mkdir(flags.output, 0777) != 0 && errno != EEXIST)
		return hs_fail(err, "cannot make the folder '%s': %s", flags.output,
		               strerror(errno));
	call->query.has_many_traces = true;
	hs_vector_for_each(path, &call->traces) {
		hs_auto_free char *output = hs_format("%s/%s", flags.output, basename(*path));
		if (!pack_trace(call, *path, output, err))
			hs_report_failure(call, err);
	}
	return true;
}

const struct hs_command hs_command_pack = {
	.name = "pack",
	.summary = "write a copy that carries its symbols and decodes anywhere",
	.description =
		"Checks the modules now, and writes a trace that holds the names of its frames. "
		"It needs none of the program's files, nor the trace of a parent process.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe pack server.hst -o packed.hst",
	                  "Keep a trace readable after the next upgrade." },
			{ "heapscribe pack --slim server.hst -o slim.hst",
	                  "Make a small file for a bug report." },
			{ 0 },
		},
	.operands = "TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_SYMBOLS | HS_TAKES_STRICT,
	.options = options,

	.run = run,
};

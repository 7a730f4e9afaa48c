#include "decoder/output/pack.h"
#include "decoder/cli/command.h"

static struct {
	bool slim;
} flags;

static const struct hs_option options[] = {
	{ "slim",
	  .summary = "leave out the blocks' addresses and the snapshots, for a much smaller file",
	  HS_OPTION_SWITCH(&flags.slim) },
	{ 0 },
};

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (!hs_refuse_terminal(call, err))
		return false;
	hs_auto_input struct hs_input *input = hs_open_operand(call, HS_INPUT_REWINDABLE, err);
	if (!input)
		return false;

	struct hs_pack pack = { .slim = flags.slim };
	hs_pack_listen(&pack, input->replay);
	hs_input_play(input);

	bool done = hs_pack_write(&pack, input->replay, call->out.file, err);
	hs_pack_free(&pack);
	return done;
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
	.takes = HS_TAKES_OUTPUT | HS_TAKES_SYMBOLS | HS_TAKES_STRICT,
	.options = options,
	.private_output = true,
	.run = run,
};

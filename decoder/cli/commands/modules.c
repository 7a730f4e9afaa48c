#include "decoder/output/modules.h"
#include "decoder/cli/command.h"

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_input struct hs_input *input = hs_open_operand(call, 0, err);
	if (!input)
		return false;
	hs_input_play(input);

	if (call->options->json)
		hs_json_modules(&call->json, input);
	else
		hs_print_modules(&call->out, input);
	return true;
}

const struct hs_command hs_command_modules = {
	.name = "modules",
	.summary = "show which files were loaded, and whether each is still the same",
	.description =
		"Lists the executable and its libraries in the order of loading. Each file's CRC "
		"is compared with the recorded one, and the list says where its symbols come "
		"from and what would get better ones.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe modules server.hst", "See why some frames have no names." },
			{ "heapscribe modules --debug-dir build/ server.hst",
	                  "Check that a build directory matches the trace." },
			{ 0 },
		},
	.operands = "TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_MERGE | HS_TAKES_USUAL,
	.run = run,
};

#include "decoder/output/ledger.h"
#include "decoder/cli/command.h"

enum {
	DEFAULT_ROWS = 20,
	DEFAULT_OVERRIDES = 5,
};

static bool leak_only;

static const struct hs_option options[] = {
	{ "leak-only", .summary = "show only the heap summary: what each location still holds",
	  HS_OPTION_SWITCH(&leak_only) },
	{ 0 },
};

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_input struct hs_input *input = hs_open_operand(call, 0, err);
	if (!input)
		return false;

	hs_auto_ledger struct hs_ledger ledger = { 0 };
	hs_input_listen_to_range(input, hs_ledger_listener(&ledger));
	hs_input_play(input);
	hs_ledger_finish(&ledger, &input->filter);

	const struct hs_ledger_view view = {
		.input = input,
		.top = hs_top_limit(call->options, DEFAULT_ROWS),
		.top_overrides = hs_top_limit(call->options, DEFAULT_OVERRIDES),
		.heap_only = leak_only,
	};
	if (hs_begin_answer(call, input))
		hs_json_ledger_members(&call->json, &ledger, &view);
	else
		hs_print_ledger(&call->out, &ledger, &view);
	hs_end_answer(call);
	return true;
}

const struct hs_command hs_command_ledger = {
	.name = "ledger",
	.summary = "show what each source line allocated, resized and freed",
	.description =
		"Lists the source lines that allocate, reallocate and deallocate, most events "
		"first. Under a reallocation or deallocation, \"Overrides\" names the lines "
		"whose blocks it resized or freed. A summary of what each line still holds "
		"follows.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe ledger server.hst", "See who frees whose blocks." },
			{ "heapscribe ledger --leak-only server.hst",
	                  "See which lines' blocks were never freed." },
			{ 0 },
		},
	.operands = "TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_MERGE | HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_AT | HS_TAKES_RANGE |
	         HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

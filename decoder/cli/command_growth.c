#include "decoder/output/growth.h"

#include "decoder/cli/preamble.h"

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_input struct hs_input_trace *input =
		hs_input_trace_open_operand(call, HS_INPUT_MAY_BE_RUNNING, err);
	if (!input)
		return false;

	hs_auto_growth struct hs_growth growth = { 0 };
	const struct hs_listener listener = hs_growth_listener(&growth);
	hs_input_trace_listen(input, &listener);
	hs_input_trace_play_to_from(input);
	hs_growth_restart(&growth, input->from.time_us);
	hs_input_trace_play(input);

	uint64_t now_us = hs_input_trace_stop(input).time_us;
	hs_growing_sites sites = hs_growth_rank(&growth, &input->filter, now_us);
	const struct hs_growth_view view = { &input->style, &growth, &sites, now_us,
		                             hs_top_limit(call->options, 0) };
	if (call->options->json) {
		hs_json_growth_members(hs_json_begin_answer(input), &view);
		hs_json_end_document(&call->json);
	} else {
		hs_print_preamble(input);
		hs_print_growth(&call->out, &view);
	}
	hs_vector_free(&sites);
	return true;
}

const struct hs_command hs_command_growth = {
	.name = "growth",
	.summary = "show which stacks keep growing",
	.description =
		"Ranks stacks by steady growth, with the ages of their blocks, so that a slow "
		"leak stands above a larger cache that filled once. It is meant for programs "
		"that never exit: the trace may be sampled, and the process killed or still "
		"running.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe growth server.hst", "Find what a server keeps piling up." },
			{ "heapscribe growth --from 10min server.hst", "Leave the warm-up out." },
			{ 0 },
		},
	.operands = "TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_AT | HS_TAKES_RANGE | HS_TAKES_FILTERS |
	         HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.run = run,
};

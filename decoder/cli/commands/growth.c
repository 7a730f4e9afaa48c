#include "decoder/output/growth.h"
#include "decoder/cli/command.h"

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_input struct hs_input *input = hs_open_operand(call, HS_INPUT_MAY_BE_RUNNING, err);
	if (!input)
		return false;

	hs_auto_growth struct hs_growth growth = { 0 };
	hs_input_listen(input, hs_growth_listener(&growth));
	hs_input_play_to_from(input);
	hs_growth_restart(&growth, input->from.time_us);
	hs_input_play(input);

	uint64_t now_us = hs_input_stop(input).time_us;
	hs_growing_sites sites = hs_growth_rank(&growth, input->replay, &input->filter, now_us);
	const struct hs_growth_view view = { input, &growth, &sites, now_us,
		                             hs_top_limit(call->options, 0) };
	if (hs_begin_answer(call, input))
		hs_json_growth_members(&call->json, &view);
	else
		hs_print_growth(&call->out, &view);
	hs_end_answer(call);
	hs_growing_sites_free(&sites);
	return true;
}

const struct hs_command hs_command_growth = {
	.name = "growth",
	.summary = "show what keeps growing",
	.description =
		"Ranks functions by steady growth in the heap, in pools and in mappings, so that "
		"a slow leak stands above a larger cache that filled once. It also tells of RSS "
		"that grows without them. The trace may be sampled, and the process killed or "
		"still running.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe growth server.hst", "Find what a server keeps piling up." },
			{ "heapscribe growth --from 10min server.hst", "Leave the warm-up out." },
			{ 0 },
		},
	.operands = "TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_GROUPING | HS_TAKES_MERGE | HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_AT |
	         HS_TAKES_RANGE | HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.run = run,
};

#include "decoder/cli/preamble.h"

#include "decoder/output/process.h"

struct hs_instant hs_input_trace_stop(const struct hs_input_trace *input)
{
	return input->to.event < input->whole.end.event ? input->to : input->whole.end;
}

void hs_print_preamble(const struct hs_input_trace *input)
{
	const struct hs_printer *out = &input->call->out;
	const struct hs_process_record *process = input->replay->process;
	struct hs_instant stop = hs_input_trace_stop(input);

	hs_print_process(out, process, &input->whole.ending, input->whole.end.time_us);
	if (input->from.event || stop.event < input->whole.end.event)
		hs_print(out, "From %s (event %s) to %s (event %s).\n",
		         HS_DURATION(input->from.time_us), HS_COUNT(input->from.event),
		         HS_DURATION(stop.time_us), HS_COUNT(stop.event));
	if (hs_filter_is_active(&input->filter))
		hs_print(out, "Only the blocks that pass the filters are counted.\n");
	if (process->sample_bytes)
		hs_print(out, "Sampled once in %s on average: the heap's figures are estimates.\n",
		         HS_SIZE(process->sample_bytes));
	if (input->replay->totals.pauses)
		hs_print(out, "Recording was paused: blocks from that time are not counted.\n");
}

void hs_json_preamble_members(const struct hs_input_trace *input)
{
	struct hs_json *json = &input->call->json;

	hs_json_process_members(json, input->replay, &input->whole.ending);
	hs_json_bool(json, "paused", input->replay->totals.pauses != 0);
	hs_json_uint(json, "duration_us", input->whole.end.time_us);
	hs_json_uint(json, "from_us", input->from.time_us);
	hs_json_uint(json, "to_us", hs_input_trace_stop(input).time_us);
}

struct hs_json *hs_json_begin_answer(const struct hs_input_trace *input)
{
	hs_json_begin_document(&input->call->json);
	hs_json_preamble_members(input);
	return &input->call->json;
}

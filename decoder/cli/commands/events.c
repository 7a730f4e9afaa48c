#include "decoder/output/events.h"
#include "decoder/cli/command.h"

static struct {
	uint64_t last;
	bool stacks;
	bool has_stacks;
} flags;

static const struct hs_option options[] = {
	{ "last", 0, "N", "show only the last N events", HS_OPTION_COUNT(&flags.last) },
	{ "stacks",
	  .summary =
	          "show whole stacks; JSON has them unless you give --no-stacks, which is faster",
	  HS_OPTION_SWITCH(&flags.stacks), .given = &flags.has_stacks },
	{ 0 },
};

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_input struct hs_input *input = hs_open_operand(
		call, HS_INPUT_NEEDS_ADDRESSES | (flags.last ? 0 : HS_INPUT_NO_PROGRESS), err);
	if (!input)
		return false;

	/* A log is read by scrolling and searching, so its lines stay whole. */
	call->out.fits_names = false;
	struct hs_event_writer writer = {
		.out = &call->out,
		.input = input,
		.as_json = call->options->json,
		.with_stacks = flags.has_stacks ? flags.stacks : call->options->json,
	};
	struct hs_event_log log = {
		.emit = hs_event_write,
		.context = &writer,
		.keep_last = flags.last,
		.omits_process_events = hs_filter_is_active(&input->filter),
	};

	hs_input_play_to_from(input);
	hs_input_listen(input, hs_event_log_listener(&log));
	hs_input_play(input);
	hs_event_log_finish(&log);
	hs_event_writer_free(&writer);
	if (!writer.as_json)
		hs_note_caveats(input);
	return true;
}

const struct hs_command hs_command_events = {
	.name = "events",
	.summary = "list every event, in order",
	.description =
		"Lists a trace's events in the order in which they happened. A line has the time "
		"in "
		"seconds, the thread, the call, the address, the size in bytes and the caller.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe events --last 20 --stacks crash.hst",
	                  "See what led up to a crash." },
			{ "heapscribe events --json server.hst | jq 'select(.size > 1000000)'",
	                  "Pick out the large blocks." },
			{ 0 },
		},
	.operands = "TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_MERGE | HS_TAKES_USUAL | HS_TAKES_RANGE | HS_TAKES_FILTERS |
	         HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

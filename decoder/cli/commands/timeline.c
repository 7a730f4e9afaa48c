#include "decoder/output/timeline.h"
#include "decoder/cli/command.h"

enum {
	DEFAULT_PHASES = 20,
	MOST_HEIGHT = 200,
};

static struct {
	enum hs_axis axis;
	bool has_axis;
	uint64_t points;
	uint64_t height;
} flags = { .points = 500, .height = 12 };

static const struct hs_option options[] = {
	{ "axis", 0, "AXIS", "what runs from left to right; in text, events for runs under 0.1 s",
	  HS_OPTION_CHOICE(&flags.axis, hs_axis_names), .given = &flags.has_axis },
	{ "height", 0, "LINES", "the height of the heap's chart (default: 12)",
	  HS_OPTION_COUNT(&flags.height) },
	{ "points", 0, "N", "in JSON, give at most this many points (default: 500; 0: up to 2048)",
	  HS_OPTION_COUNT(&flags.points) },
	{ 0 },
};

static void write_timeline(struct hs_invocation *call, const struct hs_input *input,
                           const struct hs_timeline *timeline)
{
	const struct hs_timeline_view view = {
		.input = input,
		.axis = flags.has_axis || call->options->json ? flags.axis
		                                              : hs_timeline_best_axis(timeline),
		.most_points = flags.points ? flags.points : HS_TIMELINE_BUCKETS,
		.most_phases = hs_top_limit(call->options, DEFAULT_PHASES),
		.height = flags.height,
	};

	if (hs_begin_answer(call, input))
		hs_json_timeline_members(&call->json, timeline, &view);
	else
		hs_print_timeline(&call->out, timeline, &view);
	hs_end_answer(call);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (!flags.height || flags.height > MOST_HEIGHT)
		return hs_fail_usage(err, "--height must be from 1 to %d", MOST_HEIGHT);
	hs_auto_input struct hs_input *input = hs_open_operand(call, 0, err);
	if (!input)
		return false;

	hs_auto_timeline struct hs_timeline *timeline = hs_timeline_new();
	hs_input_listen(input, hs_timeline_listener(timeline));
	hs_input_play_to_from(input);
	hs_timeline_restart(timeline, input->from);
	hs_input_play(input);
	hs_timeline_finish(timeline, input->replay, &input->filter, hs_input_stop(input));
	write_timeline(call, input, timeline);
	return true;
}

const struct hs_command hs_command_timeline = {
	.name = "timeline",
	.summary = "draw the heap, mapped memory and RSS over time",
	.description =
		"Draws the heap, the program's own mappings and its RSS over the run. A "
		"column shows the highest level of its stretch, so no peak is lost. Each "
		"mark begins a phase, which is listed with what it allocated and left behind.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe timeline server.hst", "See the shape of the run." },
			{ "heapscribe timeline --from 10s --to 12s --focus parse server.hst",
	                  "Zoom in on two seconds, and on one function's blocks." },
			{ 0 },
		},
	.operands = "TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_MERGE | HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_RANGE |
	         HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

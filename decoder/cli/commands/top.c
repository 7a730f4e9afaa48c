#include "decoder/output/top.h"
#include "decoder/base/clock.h"
#include "decoder/cli/command.h"
#include "decoder/cli/screen.h"
#include "decoder/cli/target.h"
#include "decoder/query/operands.h"

enum {
	DEFAULT_SITES = 10,
	LEAST_INTERVAL_US = 10000,
};

static struct {
	uint64_t interval_us;
	uint64_t count;
} flags = { .interval_us = 1000000 };

static const struct hs_option options[] = {
	{ "interval", 0, "TIME", "the time between frames (default: 1s)",
	  HS_OPTION_DURATION(&flags.interval_us) },
	{ "count", 'n', "N", "stop after this many frames (default: 0, when the process ends)",
	  HS_OPTION_COUNT(&flags.count) },
	{ 0 },
};

static void look(struct hs_input *input, struct hs_watch *watch)
{
	const struct hs_replay *replay = input->replay;
	uint64_t unix_us = hs_clock_us(CLOCK_REALTIME);
	uint64_t age_us = unix_us - HS_MIN(unix_us, replay->process->start_unix_ns / 1000);

	hs_input_play(input);
	struct hs_instant now = replay->now;
	if (replay->ending.kind == HS_ENDING_RUNNING)
		now.time_us = HS_MAX(now.time_us, age_us);
	hs_watch_look(watch, replay, &input->filter, now);
}

static void draw(const struct hs_invocation *call, struct hs_top_view view)
{
	hs_auto_free char *text = NULL;
	size_t size = 0;
	struct hs_printer out = hs_printer_for(call->out.file);
	out.file = hs_memory_stream(&text, &size);

	view.rows = hs_screen_rows();
	view.most_sites = HS_MIN(hs_top_limit(call->options, view.rows), view.rows);
	hs_print_top(&out, &view);
	hs_memory_stream_close(out.file);
	hs_screen_show(text);
}

/* False if the output takes no more. */
static bool print(struct hs_invocation *call, const struct hs_top_view *view, bool is_last)
{
	if (call->options->json) {
		hs_json_top(&call->json, view);
	} else {
		hs_print_top(&call->out, view);
		if (!is_last)
			hs_print(&call->out, "\n");
	}
	return fflush(call->out.file) == 0;
}

/* Shows the frame until the next one is due. False if there is to be none. */
static bool present(struct hs_invocation *call, const struct hs_top_view *view, uint64_t until_us)
{
	if (call->options->json || !hs_screen_is_usable())
		return print(call, view, false) && hs_screen_wait(until_us) == HS_SCREEN_TIME_IS_UP;

	enum hs_screen_news news;
	do {
		draw(call, *view);
		news = hs_screen_wait(until_us);
	} while (news == HS_SCREEN_NEEDS_REDRAWING);
	return news == HS_SCREEN_TIME_IS_UP;
}

/* False if the trace must be opened again. `frames` counts those that have been shown. */
static bool follow(struct hs_invocation *call, struct hs_input *input, struct hs_watch *watch,
                   uint64_t *frames)
{
	const struct hs_top_view view = {
		.input = input,
		.watch = watch,
		.most_sites =
			call->options->has_top ? hs_top_limit(call->options, 0) : DEFAULT_SITES,
	};

	for (;;) {
		look(input, watch);
		if (input->replay->was_overtaken)
			return false;
		if (++*frames == flags.count || !hs_input_follow(input))
			break;
		if (!present(call, &view, hs_clock_us(CLOCK_MONOTONIC) + flags.interval_us)) {
			hs_screen_give_back();
			return true;
		}
	}
	/* The last frame stays, among the shell's other output. */
	hs_screen_give_back();
	print(call, &view, true);
	return true;
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (flags.interval_us < LEAST_INTERVAL_US)
		return hs_fail_usage(err, "--interval must be at least 10ms");
	if (call->options->threads.count || call->options->processes.count)
		return hs_fail_usage(
			err,
			"'top' cannot choose threads or processes, since that takes two passes\n"
			"Use 'heapscribe growth --thread' on the running trace.");

	hs_auto_free char *path = hs_target_path(call->operands.items[0], err);
	for (uint64_t frames = 0; path;) {
		hs_auto_input struct hs_input *input = hs_operands_open(
			&call->query, &(hs_word_list){ &(const char *){ path }, 1, 1 },
			HS_INPUT_MAY_BE_RUNNING | HS_INPUT_FOLLOWS | HS_INPUT_TOTALS_ONLY, err);
		if (!input)
			break;
		hs_auto_watch struct hs_watch watch = { .timeline = hs_timeline_new() };
		hs_input_listen(input, hs_timeline_listener(watch.timeline));
		hs_input_listen(input, hs_growth_listener(&watch.growth));
		if (follow(call, input, &watch, &frames))
			return true;
	}
	hs_screen_give_back();
	return false;
}

const struct hs_command hs_command_top = {
	.name = "top",
	.summary = "watch the heap of a running process",
	.description =
		"Follows a running trace, and shows the heap, the rate of allocation and the "
		"growing stacks as they change. On a terminal it redraws, and q leaves. "
		"Elsewhere it prints one frame after another, with --json one to a line. It only "
		"reads the trace, and ends when the process does.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe top 4242", "Watch a server." },
			{ "heapscribe top --json --interval 1min server.hst", "Feed a monitor." },
			{ 0 },
		},
	.operands = "PID|TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_GROUPING | HS_TAKES_MERGE | HS_TAKES_JSON | HS_TAKES_SYMBOLS |
	         HS_TAKES_TOP | HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

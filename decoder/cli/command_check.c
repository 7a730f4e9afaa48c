#include "decoder/output/check.h"

#include "decoder/cli/baseline.h"
#include "decoder/cli/context.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/heap.h"
#include "decoder/cli/preamble.h"
#include "decoder/cli/trace_paths.h"

enum {
	DEFAULT_TOP = 5
};

static struct {
	uint64_t limits[HS_METRIC_COUNT];
	bool has_limit[HS_METRIC_COUNT];
	uint64_t max_lost_bytes;
	bool has_max_lost;
	const char *baseline;
	double tolerance_percent;
	bool has_tolerance;
	bool allow_incomplete;
} flags;

#define LIMIT(kind, metric) \
	HS_OPTION_##kind(&flags.limits[metric]), .given = &flags.has_limit[metric]

static const struct hs_option options[] = {
	{ "max-peak", 0, "BYTES", "fail if the heap ever held more", LIMIT(SIZE, HS_METRIC_PEAK) },
	{ "max-live", 0, "BYTES", "fail if more was never freed", LIMIT(SIZE, HS_METRIC_LIVE) },
	{ "max-lost", 0, "BYTES", "fail if a snapshot shows more definitely or indirectly lost",
	  HS_OPTION_SIZE(&flags.max_lost_bytes), .given = &flags.has_max_lost },
	{ "max-allocations", 0, "N", "fail if there were more allocations",
	  LIMIT(COUNT, HS_METRIC_ALLOCATIONS) },
	{ "max-allocated", 0, "BYTES", "fail if more was allocated in all",
	  LIMIT(SIZE, HS_METRIC_BYTES) },
	{ "baseline", 0, "FILE",
	  "fail if the peak, the live bytes or the allocations (or what --by names) are above "
	  "those "
	  "of this trace or saved 'report --json'",
	  HS_OPTION_TEXT(&flags.baseline) },
	{ "tolerance", 0, "PERCENT", "allow this much above the baseline (default: 0)",
	  HS_OPTION_PERCENT(&flags.tolerance_percent), .given = &flags.has_tolerance },
	{ "allow-incomplete",
	  .summary = "judge a trace that lacks its end, or was paused, as it is",
	  HS_OPTION_SWITCH(&flags.allow_incomplete) },
	{ 0 },
};

/* What the traces of one command line come to. */
struct tally {
	size_t traces;
	size_t failed;
	size_t unreadable;
};

static bool refuse_nonsense(struct hs_invocation *call, size_t trace_count, struct hs_error *err)
{
	if (!flags.baseline && (flags.has_tolerance || call->options->has_by))
		return hs_fail_usage(call, err, "--tolerance and --by need a --baseline");
	if (flags.has_max_lost && call->options->from.kind != HS_MOMENT_NONE)
		return hs_fail_usage(call, err,
		                     "--max-lost does not go with --from\n"
		                     "It judges all the blocks of one snapshot.");
	if (!flags.baseline && !flags.has_max_lost &&
	    !memchr(flags.has_limit, true, sizeof(flags.has_limit)))
		return hs_fail_usage(call, err,
		                     "there is nothing to check\n"
		                     "Give a budget, such as --max-peak 100M, or a --baseline.");
	if (flags.baseline && strcmp(flags.baseline, "-") == 0 &&
	    (trace_count > 1 || strcmp(call->operands.items[0], "-") == 0))
		return hs_fail_usage(call, err, "standard input can be read only once");
	return true;
}

static void find_problems(struct hs_check *check, const struct hs_input_trace *input, bool is_alone)
{
	const struct hs_replay *replay = input->replay;
	const struct hs_shared_options *shared = input->call->options;
	bool filters_names = shared->focus.count || shared->ignore.count;
	/* A mark that was reached ends the range, whatever became of the process later. */
	bool needs_end = !flags.allow_incomplete && shared->to.kind != HS_MOMENT_MARK &&
	                 shared->at.kind != HS_MOMENT_MARK;
	const struct {
		bool applies;
		const char *text;
	} problems[] = {
		{ replay->process->blind_spots & HS_BLIND_OWN_MALLOC,
		  "The program has its own malloc, so its heap was not seen." },
		{ needs_end && !hs_ending_is_complete(&input->whole.ending),
		  "The trace lacks its end. To judge what it has, give --allow-incomplete." },
		{ !flags.allow_incomplete && replay->totals.pauses,
		  "Recording was paused. To judge what was recorded, give --allow-incomplete." },
		{ needs_end && is_alone && input->whole.ending.record.reason == HS_END_EXEC,
		  "The process called exec, and the program that followed has a trace of its own. "
		  "Check both, or give --allow-incomplete." },
		{ input->whole.end.event && input->from.event == hs_input_trace_stop(input).event,
		  "There is no event in the range." },
		{ filters_names && (hs_symbols_met_changed_module(input->names.symbols) ||
		                    replay->process->blind_spots & HS_BLIND_NO_UNWINDER),
		  "Names or callers are missing, so --focus and --ignore cannot be relied on." },
	};

	for (size_t i = 0; i < HS_COUNT_OF(problems); i++) {
		if (problems[i].applies)
			hs_vector_push(&check->problems, problems[i].text);
	}
}

/* A misspelt filter keeps nothing, and nothing is within any budget. */
static void doubt_filters(struct hs_check *check)
{
	if (flags.has_limit[HS_METRIC_ALLOCATIONS] && !flags.limits[HS_METRIC_ALLOCATIONS])
		hs_print_note("no allocation passes the filters; a misspelt one would do the same");
	else
		hs_vector_push(&check->problems,
		               "No allocation passes the filters. If that is what you want to "
		               "check, give --max-allocations 0.");
}

static void add_budgets(struct hs_check *check, const struct hs_input_trace *input,
                        const struct hs_profile *profile, const struct hs_profile *baseline)
{
	const struct hs_shared_options *shared = input->call->options;
	uint64_t sample_bytes = input->replay->process->sample_bytes;

	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++) {
		if (flags.has_limit[metric])
			hs_vector_push(&check->budgets,
			               hs_budget_absolute(&profile->total, sample_bytes, metric,
			                                  flags.limits[metric]));
		bool is_compared = shared->has_by ? metric == shared->by : metric < HS_METRIC_BYTES;
		if (!flags.baseline || !is_compared)
			continue;
		if (metric == HS_METRIC_TEMPORARY && (profile->is_sampled || baseline->is_sampled))
			hs_vector_push(&check->problems,
			               "Sampling hides which blocks are temporary.");
		else
			hs_vector_push(&check->budgets,
			               hs_budget_relative(&profile->total, sample_bytes, metric,
			                                  &baseline->total,
			                                  flags.tolerance_percent));
	}
}

static void add_leaks(struct hs_check *check, struct hs_input_trace *input)
{
	const struct hs_snapshot_note *note = &check->graph->snapshot.note;
	check->leaks = hs_leaks_find(check->graph, &input->filter);
	check->max_lost_bytes = flags.max_lost_bytes;
	if (flags.allow_incomplete)
		return;
	if (note->running_threads)
		hs_vector_push(&check->problems, "A thread did not stop for the snapshot. To judge "
		                                 "it as it is, give --allow-incomplete.");
	if (hs_snapshot_blind_spot(&check->graph->snapshot))
		hs_vector_push(&check->problems, hs_snapshot_blind_spot(&check->graph->snapshot));
	if (!note->is_at_exit && input->to.event == UINT64_MAX)
		hs_vector_push(&check->problems, "No snapshot was taken at exit. Record with "
		                                 "--snapshot exit, or choose one with --at.");
}

static void write_check(const struct hs_input_trace *input, struct hs_check *check)
{
	struct hs_invocation *call = input->call;
	if (call->options->json) {
		hs_json_check_members(hs_json_begin_answer(input), check);
		hs_json_end_document(&call->json);
	} else {
		hs_print(&call->out, "%s\n", input->replay->path);
		hs_print_preamble(input);
		hs_print_check(&call->out, check);
		hs_print(&call->out, "\n");
	}
}

static bool check_trace(struct hs_invocation *call, const char *path, struct tally *tally,
                        struct hs_error *err)
{
	hs_auto_input struct hs_input_trace *input =
		hs_input_trace_open(call, path, flags.has_max_lost ? HS_INPUT_REWINDABLE : 0, err);
	hs_auto_baseline struct hs_baseline baseline = { 0 };
	if (!input ||
	    (flags.baseline && !hs_baseline_open(&baseline, flags.baseline, input, 0, err)))
		return false;

	struct hs_graph *graph = flags.has_max_lost ? hs_input_trace_graph(input, 0, err) : NULL;
	if (flags.has_max_lost && !graph)
		return false;

	hs_auto_profile struct hs_profile profile = { 0 };
	hs_input_trace_profile(input, &profile);
	struct hs_check check = { .style = &input->style,
		                  .top = hs_top_limit(call->options, DEFAULT_TOP),
		                  .graph = graph };
	if (graph)
		add_leaks(&check, input);
	find_problems(&check, input, tally->traces == 1);
	if (hs_filter_is_active(&input->filter) && !profile.total.allocations)
		doubt_filters(&check);
	add_budgets(&check, input, &profile, &baseline.profile);

	/* Matching looks up every name, which a check that passes has no need of. */
	const struct hs_profile nothing = { 0 };
	if (!hs_check_has_passed(&check)) {
		tally->failed++;
		check.from_nothing = hs_diff_match(&nothing, &profile);
		if (flags.baseline)
			check.from_baseline = hs_diff_match(&baseline.profile, &profile);
	}
	write_check(input, &check);

	hs_diff_free(&check.from_nothing);
	hs_diff_free(&check.from_baseline);
	hs_leaks_free(&check.leaks);
	hs_graph_free(graph);
	hs_vector_free(&check.budgets);
	hs_vector_free(&check.problems);
	return true;
}

static void conclude(struct hs_invocation *call, const struct tally *tally)
{
	size_t bad = tally->failed + tally->unreadable;
	if (tally->unreadable && call->status != HS_STATUS_USAGE)
		call->status = HS_STATUS_UNUSABLE_FILE;
	else if (bad && call->status == HS_STATUS_DONE)
		call->status = HS_STATUS_CHECK_FAILED;
	if (call->options->json)
		return;

	bool passed = call->status == HS_STATUS_DONE;
	hs_print_styled(&call->out, passed ? HS_STYLE_GOOD : HS_STYLE_BAD, "The check %s",
	                passed ? "passed" : "failed");
	if (tally->traces > 1 && (bad || passed))
		hs_print(&call->out, " for %s of %s", HS_COUNT(passed ? tally->traces : bad),
		         HS_COUNTED(tally->traces, "trace"));
	hs_print(&call->out, ".\n");
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_paths hs_path_list paths = { 0 };
	if (!hs_context_get(call, err) || !hs_trace_paths_expand(&call->operands, &paths, err) ||
	    !refuse_nonsense(call, paths.count, err))
		return false;

	struct tally tally = { .traces = paths.count };
	hs_vector_for_each(path, &paths) {
		if (check_trace(call, *path, &tally, err))
			continue;
		if (paths.count == 1)
			return false;
		hs_print_error(err);
		tally.unreadable++;
	}
	conclude(call, &tally);
	return true;
}

const struct hs_command hs_command_check = {
	.name = "check",
	.summary = "fail if a run is over its budget or its baseline",
	.description = "A gate for CI. Exits with 1, and shows the stacks that are the cause, if a "
		       "trace is over a budget or above a baseline. So does a trace that proves "
		       "nothing, such as one that lacks its end. Each of several traces, or of a "
		       "folder of them, is checked by itself.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe check --max-peak 200M --max-live 64K test.hst",
	                  "Hold a test to a budget." },
			{ "heapscribe check --baseline main.json --tolerance 5 test.hst",
	                  "Allow 5% more than a saved 'report --json' shows." },
			{ "heapscribe check --from mark:go --to mark:done --max-allocations 0 "
	                  "t.hst",
	                  "Prove that a loop does not allocate." },
			{ 0 },
		},
	.operands = "TRACE...",
	.least_operands = 1,
	.most_operands = HS_ANY_NUMBER,
	.takes = HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_BY | HS_TAKES_AT | HS_TAKES_RANGE |
	         HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

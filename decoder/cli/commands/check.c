#include "decoder/output/check.h"
#include "decoder/cli/command.h"
#include "decoder/query/operands.h"

enum {
	DEFAULT_TOP = 5
};

static struct {
	struct hs_limits limits;
	const char *baseline;
	bool has_tolerance;
} flags;

static size_t passed_count;

#define LIMIT(kind, metric) \
	HS_OPTION_##kind(&flags.limits.most[metric]), .given = &flags.limits.has_most[metric]

#define OTHER_LIMIT(kind, figure)                           \
	HS_OPTION_##kind(&flags.limits.most_other[figure]), \
		.given = &flags.limits.has_most_other[figure]

static const struct hs_option options[] = {
	{ "max-peak", 0, "BYTES", "fail if the heap ever held more", LIMIT(SIZE, HS_METRIC_PEAK) },
	{ "max-live", 0, "BYTES", "fail if more was never freed", LIMIT(SIZE, HS_METRIC_LIVE) },
	{ "max-lost", 0, "BYTES",
	  "fail if a snapshot shows more lost, in blocks, threads and mappings",
	  HS_OPTION_SIZE(&flags.limits.most_lost_bytes), .given = &flags.limits.has_most_lost },
	{ "max-allocations", 0, "N", "fail if there were more allocations",
	  LIMIT(COUNT, HS_METRIC_ALLOCATIONS) },
	{ "max-allocated", 0, "BYTES", "fail if more was allocated in all",
	  LIMIT(SIZE, HS_METRIC_BYTES) },
	{ "max-misuse", 0, "N", "fail if there were more double or mismatched frees",
	  OTHER_LIMIT(COUNT, HS_FIGURE_MISUSE) },
	{ "max-mapped", 0, "BYTES", "fail if the program's own mappings ever took more",
	  OTHER_LIMIT(SIZE, HS_FIGURE_MAPPED) },
	{ "max-rss", 0, "BYTES", "fail if more was ever resident",
	  OTHER_LIMIT(SIZE, HS_FIGURE_RSS) },
	{ "baseline", 0, "FILE",
	  "fail if the peak, the live bytes or the allocations (or what --by names) are above "
	  "those of this trace or saved 'report --json'",
	  HS_OPTION_TEXT(&flags.baseline) },
	{ "tolerance", 0, "PERCENT", "allow this much above the baseline (default: 0)",
	  HS_OPTION_PERCENT(&flags.limits.tolerance_percent), .given = &flags.has_tolerance },
	{ "allow-incomplete",
	  .summary = "judge a trace that lacks its end, or was paused, as it is",
	  HS_OPTION_SWITCH(&flags.limits.allows_incomplete) },
	{ 0 },
};

static bool refuse_nonsense(struct hs_invocation *call, struct hs_error *err)
{
	if (!flags.baseline && (flags.has_tolerance || call->options->has_by))
		return hs_fail_usage(err, "--tolerance and --by need a --baseline");
	if (flags.limits.has_most_lost && call->options->from.kind != HS_MOMENT_NONE)
		return hs_fail_usage(err, "--max-lost does not go with --from\n"
		                          "It judges all the blocks of one snapshot.");
	if (!flags.baseline && !flags.limits.has_most_lost &&
	    !memchr(flags.limits.has_most_other, true, sizeof(flags.limits.has_most_other)) &&
	    !memchr(flags.limits.has_most, true, sizeof(flags.limits.has_most)))
		return hs_fail_usage(err,
		                     "there is nothing to check\n"
		                     "Give a budget, such as --max-peak 100M, or a --baseline.");
	if (flags.baseline && strcmp(flags.baseline, "-") == 0 &&
	    (call->traces.count > 1 || strcmp(call->operands.items[0], "-") == 0))
		return hs_fail_usage(err, "standard input can be read only once");
	return true;
}

static bool check_input(struct hs_invocation *call, struct hs_input *input, struct hs_error *err)
{
	const char *path = input->path;
	hs_auto_check struct hs_check check = { 0 };
	flags.limits.is_last = flags.limits.is_alone ||
	                       strcmp(path, call->traces.items[call->traces.count - 1]) == 0;
	if ((flags.baseline && !hs_input_open_baseline(input, flags.baseline, err)) ||
	    !hs_check_input(&check, input, &flags.limits, err))
		return false;
	passed_count += check.has_passed;

	const size_t top = hs_top_limit(call->options, DEFAULT_TOP);
	if (!call->options->json)
		hs_print(&call->out, "%s\n", path);
	if (hs_begin_answer(call, input)) {
		hs_json_check_members(&call->json, &check, &input->style, top);
	} else {
		hs_print_check(&call->out, &check, &input->style, top);
		hs_print(&call->out, "\n");
	}
	hs_end_answer(call);
	return true;
}

static void print_conclusion(const struct hs_invocation *call)
{
	const size_t count = flags.limits.is_alone ? 1 : call->traces.count;
	const bool passed = call->status == HS_STATUS_DONE;
	hs_print_styled(&call->out, passed ? HS_STYLE_GOOD : HS_STYLE_BAD, "The check %s",
	                passed ? "passed" : "failed");
	if (count > 1 && (passed || passed_count < count))
		hs_print(&call->out, " for %s of %s",
		         HS_COUNT(passed ? count : count - passed_count),
		         HS_COUNTED(count, "trace"));
	hs_print(&call->out, ".\n");
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (!hs_find_traces(call, err) || !refuse_nonsense(call, err))
		return false;
	const bool merges = hs_merges(call, false);
	flags.limits.is_alone = merges || call->traces.count == 1;
	const unsigned needs = flags.limits.has_most_lost ? HS_INPUT_SNAPSHOT
	                       : flags.limits.has_most_other[HS_FIGURE_MISUSE]
	                               ? 0
	                               : HS_INPUT_OWN_BLOCKS;
	if (!hs_visit_traces(call, merges, needs | HS_INPUT_PROFILE, check_input, err))
		return false;

	hs_apply_strict(call);
	if (passed_count < (merges ? 1 : call->traces.count) && call->status == HS_STATUS_DONE)
		call->status = HS_STATUS_CHECK_FAILED;
	if (!call->options->json)
		print_conclusion(call);
	return true;
}

const struct hs_command hs_command_check = {
	.name = "check",
	.summary = "fail if a run is over its budget or its baseline",
	.description = "A gate for CI. Exits with 1, and shows the stacks that are the cause, if a "
		       "trace is over a budget or above a baseline. So does a trace that proves "
		       "nothing, such as one that lacks its end. Each of several traces, or of a "
		       "folder of them, is checked by itself, unless you give --merge.",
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
	.takes = HS_TAKES_GROUPING | HS_TAKES_MERGE | HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_BY |
	         HS_TAKES_AT | HS_TAKES_RANGE | HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS |
	         HS_TAKES_STACKS,
	.options = options,
	.run = run,
};

#include "decoder/output/diff.h"
#include "decoder/cli/command.h"
#include "decoder/query/operands.h"
#include "decoder/query/profile.h"

enum {
	DEFAULT_TOP = 5,
	DEFAULT_TOP_OF_ONE = 10, /* With --by. */
};

static bool compare(struct hs_invocation *call, const struct hs_input *input,
                    const struct hs_profile *old, const struct hs_profile *new,
                    struct hs_error *err)
{
	const struct hs_options *options = call->options;
	if (options->by == HS_METRIC_TEMPORARY && (old->is_sampled || new->is_sampled))
		return hs_fail_usage(err, "a sampled trace cannot tell temporary blocks");

	hs_auto_diff struct hs_diff diff = hs_diff_match(old, new);
	hs_diff_group(&diff);
	const struct hs_diff_view view = {
		.style = &input->style,
		.metric = options->has_by || input->baseline ? options->by : HS_METRIC_LIVE,
		.top = hs_top_limit(options, options->has_by ? DEFAULT_TOP_OF_ONE : DEFAULT_TOP),
	};
	if (options->json)
		hs_json_diff(&call->json, input, &diff, view);
	else
		hs_print_diff(&call->out, input, &diff, view);
	return true;
}

static bool compare_moments(struct hs_invocation *call, struct hs_error *err)
{
	if (!call->options->from.kind)
		return hs_fail_usage(err,
		                     "there is nothing to compare '%s' with\n"
		                     "Give a second trace, or a moment with --from.",
		                     call->operands.items[0]);
	if (call->options->by > HS_METRIC_MAPPED)
		return hs_fail_usage(
			err, "--by %s compares two runs\nFor one: heapscribe report --by %s",
			hs_metric_names[call->options->by], hs_metric_names[call->options->by]);
	hs_auto_input struct hs_input *input = hs_open_operand(call, 0, err);
	if (!input)
		return false;

	hs_auto_profile_sites struct hs_profile_sites sites = hs_profile_sites_new();
	hs_input_listen_for_profile(input, &sites);
	hs_input_play_to_from(input);
	hs_auto_profile struct hs_profile old =
		hs_profile_take(&sites, input->replay, &input->filter, HS_PROFILE_OF_MOMENT);
	hs_input_play(input);
	hs_auto_profile struct hs_profile new =
		hs_profile_take(&sites, input->replay, &input->filter, HS_PROFILE_OF_MOMENT);
	return compare(call, input, &old, &new, err);
}

static bool compare_runs(struct hs_invocation *call, struct hs_error *err)
{
	const char *const *paths = call->operands.items;
	if (strcmp(paths[HS_OLD], "-") == 0 && strcmp(paths[HS_NEW], "-") == 0)
		return hs_fail_usage(err, "only one trace can come from standard input");
	if (hs_is_saved_report(paths[HS_NEW]))
		return hs_fail_usage(err, "'%s' is JSON\nOnly OLD may be a saved report.",
		                     paths[HS_NEW]);

	hs_auto_input struct hs_input *input = hs_operands_open(
		&call->query, &(hs_word_list){ call->operands.items + HS_NEW, 1, 1 },
		HS_INPUT_PROFILE, err);
	if (!input || !hs_input_open_baseline(input, paths[HS_OLD], err))
		return false;
	const struct hs_profile *new = hs_input_profile(input, err);
	const struct hs_profile *old = new ? hs_input_baseline_profile(input, err) : NULL;
	return old && compare(call, input, old, new, err);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	return call->operands.count == 1 ? compare_moments(call, err) : compare_runs(call, err);
}

const struct hs_command hs_command_diff = {
	.name = "diff",
	.summary = "show what changed between two runs, or two moments of one",
	.description = "Compares two runs, or with --from and --to two moments of one. Stacks are "
		       "matched by their functions' names, so the program may have been rebuilt "
		       "and its lines shifted. OLD may also be what 'report --json' wrote.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe diff before.hst after.hst",
	                  "See what a change did to the heap." },
			{ "heapscribe diff --from mark:warm --to end server.hst",
	                  "See what a server gained and lost after a mark." },
			{ 0 },
		},
	.operands = "[OLD] NEW",
	.least_operands = 1,
	.most_operands = 2,
	.takes = HS_TAKES_GROUPING | HS_TAKES_MERGE | HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_BY |
	         HS_TAKES_AT | HS_TAKES_RANGE | HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS |
	         HS_TAKES_STACKS,
	.run = run,
};

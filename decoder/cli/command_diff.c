#include "decoder/output/diff.h"

#include "decoder/cli/baseline.h"
#include "decoder/cli/preamble.h"
#include "decoder/output/process.h"

enum {
	DEFAULT_TOP = 5,
	DEFAULT_TOP_OF_ONE = 10, /* With --by. */
};

struct comparison {
	struct hs_invocation *call;
	struct hs_input_trace *inputs[HS_SIDES]; /* NULL for a saved report. */
	struct hs_diff diff;
};

static bool is_of_moments(const struct comparison *comparison)
{
	return comparison->inputs[HS_OLD] == comparison->inputs[HS_NEW];
}

static struct hs_diff_view view_by(const struct comparison *comparison, enum hs_metric metric)
{
	const struct hs_shared_options *options = comparison->call->options;
	return (struct hs_diff_view){
		.style = &comparison->inputs[HS_NEW]->style,
		.metric = metric,
		.top = hs_top_limit(options, options->has_by ? DEFAULT_TOP_OF_ONE : DEFAULT_TOP),
	};
}

static void write_side(const struct comparison *comparison, enum hs_side side)
{
	struct hs_json *json = &comparison->call->json;
	const struct hs_profile *profile = comparison->diff.profile[side];

	hs_json_begin_object(json, side == HS_OLD ? "old" : "new");
	if (comparison->inputs[side]) {
		hs_json_preamble_members(comparison->inputs[side]);
	} else {
		hs_json_string(json, "report", profile->path);
		hs_json_bool(json, "complete", profile->saved.is_complete);
		hs_json_bool(json, "sampled", profile->is_sampled);
	}
	hs_json_end_object(json);
}

static void write_json(struct comparison *comparison)
{
	struct hs_invocation *call = comparison->call;
	bool is_by_live = is_of_moments(comparison) && !call->options->has_by;
	const struct hs_diff_view view =
		view_by(comparison, is_by_live ? HS_METRIC_LIVE : call->options->by);

	hs_json_begin_document(&call->json);
	write_side(comparison, HS_OLD);
	write_side(comparison, HS_NEW);
	hs_json_diff_totals(&call->json, &comparison->diff);
	hs_json_changes(&call->json, "sites", &comparison->diff, &view);
	hs_json_end_document(&call->json);
}

static void print_sides(const struct comparison *comparison)
{
	const struct hs_printer *out = &comparison->call->out;
	if (is_of_moments(comparison)) {
		hs_print_preamble(comparison->inputs[HS_NEW]);
		return;
	}
	for (enum hs_side side = 0; side < HS_SIDES; side++) {
		hs_print(out, side == HS_OLD ? "Old: %s\n" : "\nNew: %s\n",
		         comparison->diff.profile[side]->path);
		if (comparison->inputs[side])
			hs_print_preamble(comparison->inputs[side]);
	}
}

static bool has_section(const struct comparison *comparison, enum hs_metric metric)
{
	const struct hs_shared_options *options = comparison->call->options;
	bool is_usual = metric == HS_METRIC_LIVE || metric == HS_METRIC_ALLOCATIONS ||
	                (metric == HS_METRIC_PEAK && !is_of_moments(comparison));
	return (options->has_by ? metric == options->by : is_usual) &&
	       hs_diff_has_changes(&comparison->diff, metric);
}

static void print_text(struct comparison *comparison)
{
	const struct hs_printer *out = &comparison->call->out;
	bool has_any = false;

	print_sides(comparison);
	hs_print_diff_totals(out, &comparison->diff);
	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++) {
		if (!has_section(comparison, metric))
			continue;
		const struct hs_diff_view view = view_by(comparison, metric);
		hs_print_heading(out, "%s: the stacks that changed most", hs_metric_title(metric));
		hs_print_changes(out, &comparison->diff, &view);
		has_any = true;
	}
	if (!has_any)
		hs_print(out, "\nNo stack differs by the measures that are ranked.\n");
}

static bool compare(struct comparison *comparison, const struct hs_profile *old,
                    const struct hs_profile *new, struct hs_error *err)
{
	struct hs_invocation *call = comparison->call;
	if (call->options->by == HS_METRIC_TEMPORARY && (old->is_sampled || new->is_sampled))
		return hs_fail_usage(call, err, "a sampled trace cannot tell temporary blocks");

	comparison->diff = hs_diff_match(old, new);
	if (call->options->json)
		write_json(comparison);
	else
		print_text(comparison);
	hs_diff_free(&comparison->diff);
	return true;
}

static bool compare_moments(struct hs_invocation *call, struct hs_error *err)
{
	if (!call->options->from.kind)
		return hs_fail_usage(call, err,
		                     "there is nothing to compare '%s' with\n"
		                     "Give a second trace, or a moment with --from.",
		                     call->operands.items[0]);
	hs_auto_input struct hs_input_trace *input = hs_input_trace_open_operand(call, 0, err);
	if (!input)
		return false;

	hs_auto_sites struct hs_sites sites = { HS_SITES_HEAP, .uses_own_peak = true };
	hs_auto_profile struct hs_profile old = { 0 };
	hs_auto_profile struct hs_profile new = { 0 };
	hs_input_trace_listen(input, hs_sites_listener(&sites));
	hs_input_trace_play_to_from(input);
	hs_profile_take(&old, &sites, &input->filter);
	hs_input_trace_play(input);
	hs_profile_take(&new, &sites, &input->filter);
	return compare(&(struct comparison){ call, .inputs = { input, input } }, &old, &new, err);
}

static bool compare_runs(struct hs_invocation *call, struct hs_error *err)
{
	const char *const *paths = call->operands.items;
	if (strcmp(paths[HS_OLD], "-") == 0 && strcmp(paths[HS_NEW], "-") == 0)
		return hs_fail_usage(call, err, "only one trace can come from standard input");
	if (hs_is_saved_report(paths[HS_NEW]))
		return hs_fail_usage(call, err, "'%s' is JSON\nOnly OLD may be a saved report.",
		                     paths[HS_NEW]);

	hs_auto_input struct hs_input_trace *input =
		hs_input_trace_open(call, paths[HS_NEW], 0, err);
	hs_auto_baseline struct hs_baseline old = { 0 };
	if (!input || !hs_baseline_open(&old, paths[HS_OLD], input, 0, err))
		return false;

	hs_auto_profile struct hs_profile new = { 0 };
	hs_input_trace_profile(input, &new);
	return compare(&(struct comparison){ call, .inputs = { old.input, input } }, &old.profile,
	               &new, err);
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
	.takes = HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_BY | HS_TAKES_AT | HS_TAKES_RANGE |
	         HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_STACKS,
	.run = run,
};

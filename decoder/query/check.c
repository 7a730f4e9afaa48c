#include "decoder/query/check.h"

#include "decoder/query/snapshot.h"

static void find_problems(struct hs_check *check, const struct hs_input *input,
                          const struct hs_limits *limits)
{
	const struct hs_replay *replay = input->replay;
	const struct hs_options *options = input->query->options;
	bool filters_names = options->focus.count || options->ignore.count;
	/* A mark that was reached ends the range, whatever became of the process later. */
	bool needs_end = !limits->allows_incomplete && options->to.kind != HS_MOMENT_MARK &&
	                 options->at.kind != HS_MOMENT_MARK;
	const struct {
		bool applies;
		const char *text;
	} problems[] = {
		{ replay->process->blind_spots & HS_BLIND_OWN_MALLOC,
		  "The program has its own malloc, so its heap was not seen." },
		{ needs_end && !hs_ending_is_complete(&input->ending),
		  "The trace lacks its end. To judge what it has, give --allow-incomplete." },
		{ !limits->allows_incomplete && replay->totals.pauses,
		  "Recording was paused. To judge what was recorded, give --allow-incomplete." },
		{ needs_end && limits->is_alone && input->ending.record.reason == HS_END_EXEC,
		  "The process called exec, and the program that followed has a trace of its own. "
		  "Check both, or give --allow-incomplete." },
		{ input->end.event && input->from.event == hs_input_stop(input).event,
		  "There is no event in the range." },
		{ filters_names && (hs_replay_changed_module(replay, &(size_t){ 0 }) ||
		                    replay->process->blind_spots & HS_BLIND_NO_UNWINDER),
		  "Names or callers are missing, so --focus and --ignore cannot be relied on." },
	};

	for (size_t i = 0; i < HS_COUNT_OF(problems); i++) {
		if (problems[i].applies)
			hs_vector_push(&check->problems, problems[i].text);
	}
}

/* A misspelt filter keeps nothing, and nothing is within any budget. */
static void doubt_filters(struct hs_check *check, const struct hs_input *input,
                          const struct hs_limits *limits)
{
	if (limits->has_most[HS_METRIC_ALLOCATIONS] && !limits->most[HS_METRIC_ALLOCATIONS])
		hs_warn(&input->query->warner,
		        "no allocation passes the filters; a misspelt one would do the same");
	else
		hs_vector_push(&check->problems,
		               "No allocation passes the filters. If that is what you want to "
		               "check, give --max-allocations 0.");
}

static void add_budgets(struct hs_check *check, const struct hs_input *input,
                        const struct hs_limits *limits, const struct hs_profile *profile,
                        const struct hs_profile *baseline)
{
	const struct hs_options *options = input->query->options;
	uint64_t sample_bytes = input->replay->process->sample_bytes;

	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++) {
		if (limits->has_most[metric])
			hs_vector_push(&check->budgets,
			               hs_budget_absolute(&profile->total, sample_bytes, metric,
			                                  limits->most[metric]));
		bool is_compared =
			options->has_by ? metric == options->by : metric < HS_METRIC_BYTES;
		if (!baseline || !is_compared)
			continue;
		if (metric == HS_METRIC_TEMPORARY && (profile->is_sampled || baseline->is_sampled))
			hs_vector_push(&check->problems,
			               "Sampling hides which blocks are temporary.");
		else
			hs_vector_push(&check->budgets,
			               hs_budget_relative(&profile->total, sample_bytes, metric,
			                                  &baseline->total,
			                                  limits->tolerance_percent));
	}
}

static void add_leaks(struct hs_check *check, struct hs_input *input,
                      const struct hs_limits *limits)
{
	const struct hs_snapshot_note *note = &check->graph->snapshot.note;
	check->leaks = hs_leaks_find(check->graph, &input->filter);
	const uint64_t lost_bytes = hs_leaks_lost(&check->leaks).bytes;
	check->lost = (struct hs_budget){
		HS_METRIC_LIVE, .limit = limits->most_lost_bytes, .value = lost_bytes,
		.verdict = lost_bytes > limits->most_lost_bytes ? HS_VERDICT_FAIL : HS_VERDICT_PASS
	};
	if (limits->allows_incomplete)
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

static bool has_passed(const struct hs_check *check)
{
	hs_vector_for_each(budget, &check->budgets) {
		if (budget->verdict != HS_VERDICT_PASS)
			return false;
	}
	return (check->budgets.count || check->graph) && !check->problems.count &&
	       check->lost.verdict == HS_VERDICT_PASS;
}

bool hs_check_input(struct hs_check *check, struct hs_input *input, const struct hs_limits *limits,
                    struct hs_error *err)
{
	const struct hs_profile *profile = hs_input_profile(input);
	const struct hs_profile *baseline =
		input->baseline ? hs_input_baseline_profile(input) : NULL;
	if (limits->has_most_lost) {
		if (!(check->graph = hs_input_graph(input, err)))
			return false;
		add_leaks(check, input, limits);
	}
	find_problems(check, input, limits);
	if (hs_filter_is_active(&input->filter) && !profile->total.allocations)
		doubt_filters(check, input, limits);
	add_budgets(check, input, limits, profile, baseline);

	/* Matching looks up every name, which a check that passes has no need of. */
	static const struct hs_profile nothing;
	check->has_passed = has_passed(check);
	if (!check->has_passed)
		check->from_nothing = hs_diff_match(&nothing, profile);
	if (!check->has_passed && baseline)
		check->from_baseline = hs_diff_match(baseline, profile);
	return true;
}

void hs_check_free(struct hs_check *check)
{
	hs_diff_free(&check->from_nothing);
	hs_diff_free(&check->from_baseline);
	hs_leaks_free(&check->leaks);
	hs_vector_free(&check->budgets);
	hs_vector_free(&check->problems);
}

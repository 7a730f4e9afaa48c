#include "decoder/query/check.h"

#include "decoder/query/profile.h"
#include "decoder/query/snapshot.h"

/* A server that was told to end has taken its snapshot first. */
static bool is_end_enough(const struct hs_ending *ending, const struct hs_check *check)
{
	return hs_ending_is_complete(ending) || (check->has_leaks && !check->leaks.lacks_exit &&
	                                         ending->record.reason == HS_END_SIGNAL);
}

static void find_problems(struct hs_check *check, const struct hs_input *input,
                          const struct hs_limits *limits)
{
	const struct hs_replay *replay = input->replay;
	const struct hs_options *options = input->query->options;
	bool filters_names = options->focus.count || options->ignore.count || options->search;
	/* A mark that was reached ends the range, whatever became of the process later. */
	bool needs_end = !limits->allows_incomplete && options->to.kind != HS_MOMENT_MARK &&
	                 options->at.kind != HS_MOMENT_MARK;
	bool lacks_end = !is_end_enough(&input->ending, check);
	hs_vector_for_each(member, &replay->members)
		lacks_end |= !is_end_enough(&(*member)->ending, check);

	const struct {
		bool applies;
		const char *text;
	} problems[] = {
		{ replay->process->blind_spots & HS_BLIND_OWN_MALLOC,
		  "The program has its own malloc, so its heap was not seen." },
		{ input->left_out_count, "Some traces could not be used." },
		{ hs_replay_is_bypassed(replay),
		  "Some calls bypass the allocator's entries, so the trace is partial." },
		{ needs_end && lacks_end,
		  "The trace lacks its end. To judge what it has, give --allow-incomplete." },
		{ !limits->allows_incomplete && replay->totals.pauses,
		  "Recording was paused. To judge what was recorded, give --allow-incomplete." },
		{ needs_end && limits->is_alone && input->ending.record.reason == HS_END_EXEC,
		  "The process called exec, and the program that followed has a trace of its own. "
		  "Check both, or give --allow-incomplete." },
		{ replay->members.count && replay->dropped.last.event && !input->from.event,
		  "--keep has dropped events, so the peak of the sum is not known. Check each "
		  "trace, or give --from." },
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

static void doubt_patterns(struct hs_check *check, const struct hs_input *input, const char *flag,
                           const hs_patterns *patterns)
{
	hs_vector_for_each(pattern, patterns) {
		hs_auto_free char *text = hs_format("%s '%s' matches no function, file or module "
		                                    "of the program. Correct it, or leave it out.",
		                                    flag, pattern->text);
		if (!pattern->is_known)
			hs_vector_push(&check->problems, hs_stacks_string(input->stacks, text));
	}
}

/* A misspelt filter keeps nothing, and nothing is within any budget. */
static void doubt_filters(struct hs_check *check, struct hs_input *input,
                          const struct hs_limits *limits, const struct hs_profile *profile)
{

	hs_filter_try_patterns(&input->filter, input->replay);
	if (limits->is_last) {
		doubt_patterns(check, input, "--focus", &input->filter.rules->focus);
		doubt_patterns(check, input, "--ignore", &input->filter.rules->ignore);
	}
	if (input->unknown_thread && limits->is_alone) {
		const char *noun = input->is_unknown_a_process ? "process" : "thread";
		hs_auto_free char *text =
			hs_format("--%s '%s' names no %s. Correct it, or leave it out.", noun,
		                  input->unknown_thread, noun);
		hs_vector_push(&check->problems, hs_stacks_string(input->stacks, text));
	}
	const bool expects_none =
		limits->has_most[HS_METRIC_ALLOCATIONS] && !limits->most[HS_METRIC_ALLOCATIONS];
	if (!profile->total.allocations && !expects_none)
		hs_vector_push(&check->problems,
		               "No allocation passes the filters. If that is what you want to "
		               "check, give --max-allocations 0.");
}

static struct hs_budget exact_budget(enum hs_metric unit, uint64_t value, uint64_t limit)
{
	return (struct hs_budget){ unit, .limit = limit, .value = value,
		                   .verdict = value > limit ? HS_VERDICT_FAIL : HS_VERDICT_PASS };
}

static void add_other_budgets(struct hs_check *check, const struct hs_input *input,
                              const struct hs_limits *limits)
{
	hs_report_finish(check->report);
	uint64_t misuses = 0;
	hs_vector_for_each(misuse, &check->report->misuses.list)
		misuses += misuse->kind == HS_MISUSE_FAILED ? 0 : misuse->count;
	const struct {
		uint64_t value;
		bool is_known;
		const char *otherwise;
	} figures[HS_OTHER_FIGURES] = {
		[HS_FIGURE_MISUSE] = { misuses, hs_replay_knows_every_block(input->replay),
		                       "The trace does not know every block, so a double free "
		                       "would not show." },
		[HS_FIGURE_MAPPED] = { check->report->mapped.peak_bytes,
		                       input->process->records_mappings,
		                       "Mappings were not recorded. Record without --no-mmap." },
		[HS_FIGURE_RSS] = { check->report->peak_rss_bytes, check->report->peak_rss_bytes,
		                    "RSS was not sampled in this range." },
	};

	for (size_t i = 0; i < HS_OTHER_FIGURES; i++) {
		check->has_other[i] = limits->has_most_other[i] && figures[i].is_known;
		if (check->has_other[i])
			check->others[i] = exact_budget(
				i == HS_FIGURE_MISUSE ? HS_METRIC_ALLOCATIONS : HS_METRIC_PEAK,
				figures[i].value, limits->most_other[i]);
		else if (limits->has_most_other[i])
			hs_vector_push(&check->problems, figures[i].otherwise);
	}

	struct hs_budget *misuse = &check->others[HS_FIGURE_MISUSE];
	if (check->has_other[HS_FIGURE_MISUSE] && misuse->verdict == HS_VERDICT_PASS &&
	    input->replay->dropped.has_misuse && !input->from.event) {
		misuse->verdict = HS_VERDICT_UNDECIDED;
		hs_vector_push(&check->problems, "--keep has dropped a call that may have been a "
		                                 "misuse. To judge the later ones, give --from.");
	}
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

static void add_problem(struct hs_check *check, const char *text)
{
	hs_vector_for_each(known, &check->problems) {
		if (*known == text)
			return;
	}
	hs_vector_push(&check->problems, text);
}

static void doubt_snapshot(void *context, const struct hs_input *input)
{
	const struct hs_snapshot_info *snapshot = &input->graph->snapshot;
	if (hs_snapshot_is_partial(snapshot))
		add_problem(context,
		            snapshot->note.running_threads
		                    ? "A thread did not stop for the snapshot. To judge it "
		                      "as it is, give --allow-incomplete."
		                    : "Some memory could not be read for the snapshot. To "
		                      "judge it as it is, give --allow-incomplete.");
	if (hs_snapshot_blind_spot(snapshot))
		add_problem(context, hs_snapshot_blind_spot(snapshot));
	if (!snapshot->note.is_at_exit && input->to.event == UINT64_MAX)
		add_problem(context,
		            "No snapshot was taken at exit. Record with --snapshot exit, or "
		            "choose one with --at.");
}

static bool add_leaks(struct hs_check *check, struct hs_input *input,
                      const struct hs_limits *limits, struct hs_error *err)
{
	check->has_leaks = true;
	if (!hs_input_leaks(input, &check->leaks, limits->allows_incomplete ? NULL : doubt_snapshot,
	                    check, err))
		return false;
	check->lost = exact_budget(HS_METRIC_LIVE, hs_leaks_lost_bytes(&check->leaks),
	                           limits->most_lost_bytes);
	if (check->leaks.is_partial && !limits->allows_incomplete)
		check->lost.verdict = HS_VERDICT_UNDECIDED;
	return true;
}

static bool has_passed(const struct hs_check *check)
{
	hs_vector_for_each(budget, &check->budgets) {
		if (budget->verdict != HS_VERDICT_PASS)
			return false;
	}
	for (size_t i = 0; i < HS_OTHER_FIGURES; i++) {
		if (check->others[i].verdict != HS_VERDICT_PASS)
			return false;
	}
	return !check->problems.count && check->lost.verdict == HS_VERDICT_PASS;
}

bool hs_check_input(struct hs_check *check, struct hs_input *input, const struct hs_limits *limits,
                    struct hs_error *err)
{
	if (memchr(limits->has_most_other, true, sizeof(limits->has_most_other)))
		check->report = hs_report_new(input, (struct hs_report_parts){ 0 });
	const struct hs_profile *profile = hs_input_profile(input, err), *baseline = NULL;
	if (!profile || (input->baseline && !(baseline = hs_input_baseline_profile(input, err))))
		return false;
	if (check->report)
		add_other_budgets(check, input, limits);
	if (limits->has_most_lost && !hs_input_needs_no_snapshot(input) &&
	    !add_leaks(check, input, limits, err))
		return false;

	find_problems(check, input, limits);
	if (hs_filter_is_active(&input->filter))
		doubt_filters(check, input, limits, profile);
	add_budgets(check, input, limits, profile, baseline);

	/* Matching looks up every name, which a check that passes has no need of. */
	static const struct hs_profile nothing;
	check->has_passed = has_passed(check);
	if (!check->has_passed) {
		check->from_nothing = hs_diff_match(&nothing, profile);
		hs_diff_group(&check->from_nothing);
	}
	if (!check->has_passed && baseline) {
		check->from_baseline = hs_diff_match(baseline, profile);
		hs_diff_group(&check->from_baseline);
	}
	return true;
}

void hs_check_free(struct hs_check *check)
{
	hs_diff_free(&check->from_nothing);
	hs_diff_free(&check->from_baseline);
	hs_leaks_free(&check->leaks);
	hs_report_free(check->report);
	hs_vector_free(&check->budgets);
	hs_vector_free(&check->problems);
}

#include "decoder/cli/baseline.h"

#include <sys/stat.h>

#include "decoder/base/same_file.h"
#include "decoder/cli/diagnostics.h"

void hs_input_trace_profile(struct hs_input_trace *input, struct hs_profile *profile)
{
	hs_auto_sites struct hs_sites sites = { HS_SITES_HEAP, .uses_own_peak = true };
	hs_input_trace_listen_to_range(input, hs_sites_listener(&sites));
	hs_input_trace_play(input);
	hs_profile_take(profile, &sites, &input->filter);
}

static bool load_saved(struct hs_profile *profile, const char *path, struct hs_input_trace *newer,
                       struct hs_error *err)
{
	const struct hs_shared_options *options = newer->call->options;
	if (hs_filter_is_active(&newer->filter) || options->from.kind || options->to.kind ||
	    options->at.kind)
		return hs_fail_usage(
			newer->call, err,
			"moments and filters cannot be applied to '%s'\n"
			"It is a saved report, so a part would be compared with a whole.\n"
			"Use a trace as the baseline; 'heapscribe pack --slim' makes one "
			"that is small.",
			path);
	if (!hs_profile_load(profile, path, &newer->filter, err))
		return false;

	if (!profile->saved.is_complete || profile->saved.is_partial)
		hs_print_warning("'%s' reports only a part of a run", path);
	if (profile->saved.lacks_sites)
		hs_print_warning("'%s' lists only some of its stacks\n"
		                 "The totals are right, but the other stacks will seem to be new.\n"
		                 "Save it again without --top.",
		                 path);
	return true;
}

static bool has_lost_names(const struct hs_profile *profile)
{
	/* A module is examined only once a frame in it is looked up. */
	hs_vector_for_each(site, &profile->sites)
		hs_allocating_frame(profile->names, site->stack);
	return hs_symbols_met_changed_module(profile->names->symbols);
}

static bool name_one_file(const char *a, const char *b)
{
	struct stat first;
	struct stat second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && hs_is_same_file(&first, &second);
}

bool hs_baseline_open(struct hs_baseline *baseline, const char *path, struct hs_input_trace *newer,
                      unsigned flags, struct hs_error *err)
{
	/* A command's output is kept from its operands already, but a baseline may be a flag's. */
	const char *output = newer->call->options->output;
	if (output && name_one_file(output, path))
		return hs_fail(err, "cannot write '%s'\nIt is the baseline. Choose another name.",
		               output);

	if (hs_is_saved_report(path))
		return load_saved(&baseline->profile, path, newer, err);

	baseline->input = hs_input_trace_open(newer->call, path, flags, err);
	if (!baseline->input)
		return false;
	hs_input_trace_profile(baseline->input, &baseline->profile);
	if (has_lost_names(&baseline->profile))
		hs_print_warning("stacks without names will not match\n"
		                 "To keep a baseline's names through a rebuild, pack it first, or "
		                 "save 'heapscribe report --json'.");
	return true;
}

void hs_baseline_close(struct hs_baseline *baseline)
{
	hs_profile_free(&baseline->profile);
	hs_input_trace_close(baseline->input);
}

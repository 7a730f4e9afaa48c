/* Any bytes as a saved report, compared with a fixed one and printed as `diff` would. */
#include "decoder/output/diff.h"
#include "tests/fuzz/fuzz.h"

static void print(struct hs_diff *diff, struct hs_stacks *stacks)
{
	hs_auto_fclose FILE *file = fuzz_memory_file();
	const struct hs_printer out = { .file = file, .width = 80 };
	struct hs_json json = { .file = file };
	const struct hs_stack_style style = { .stacks = stacks };

	for (enum hs_metric metric = 0; metric < HS_METRIC_COUNT; metric++)
		hs_print_changes(&out, diff, &(struct hs_diff_view){ &style, metric, .top = 3 });
	hs_json_changes(&json, "sites", diff, &(struct hs_diff_view){ &style, .top = 3 });
}

static void compare(const struct hs_profile *old, struct hs_filter *filter)
{
	struct hs_error err;
	struct hs_saved_report new;
	FUZZ_CHECK(hs_saved_report_read(&new, HS_SEEDS "/baseline/report.json", filter, &err));

	hs_auto_diff struct hs_diff diff = hs_diff_match(old, &new.profile);
	uint64_t listed = 0, matched = 0;
	hs_vector_for_each(site, &old->sites)
		listed += site->figures.allocations;
	hs_vector_for_each(change, &diff.changes)
		matched += change->figures[HS_OLD].allocations;
	FUZZ_CHECK(listed == matched);
	print(&diff, filter->stacks);
	hs_saved_report_free(&new);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	hs_auto_close int fd = memfd_create("fuzz.json", MFD_CLOEXEC);
	FUZZ_CHECK(write(fd, data, size) == (ssize_t)size);
	hs_auto_free char *path = hs_format("/proc/self/fd/%d", fd);

	static struct hs_filter_rules no_rules;
	struct hs_filter filter = { .rules = &no_rules,
		                    .stacks = hs_stacks_new(
					    NULL, (struct hs_wrappers){ .common = true }) };
	struct hs_saved_report old;
	struct hs_error err;
	if (hs_saved_report_read(&old, path, &filter, &err))
		compare(&old.profile, &filter);
	hs_saved_report_free(&old);
	hs_stacks_unref(filter.stacks);
	hs_filter_free(&filter);
	return 0;
}

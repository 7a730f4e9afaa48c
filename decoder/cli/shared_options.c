#include "decoder/cli/shared_options.h"
#include "decoder/stacks/group.h"

static struct hs_options values;

const struct hs_shared_option hs_shared_option_table[] = {
	{ HS_TAKES_OUTPUT,
	  { "output", 'o', "FILE", "write to this file instead of standard output",
	    HS_OPTION_TEXT(&values.output) } },
	{ HS_TAKES_JSON,
	  { "json", .summary = "write JSON, one document to a line",
	    HS_OPTION_SWITCH(&values.json) } },
	{ HS_TAKES_TOP,
	  { "top", 'n', "N", "show this many rows; 0 shows all, as JSON does by default",
	    HS_OPTION_COUNT(&values.top), .given = &values.has_top } },
	{ HS_TAKES_BY,
	  { "by", 0, "METRIC", "what to rank by", HS_OPTION_CHOICE(&values.by, hs_metric_names),
	    .given = &values.has_by } },

	{ HS_TAKES_GROUPING,
	  { "group-by", 0, "ROW", "what one row is (default: function, and stack in JSON)",
	    HS_OPTION_CHOICE(&values.grouping, hs_grouping_names),
	    .given = &values.has_grouping } },
	{ HS_TAKES_MERGE,
	  { "merge",
	    .summary =
	            "give one answer for all the processes; with one trace, for those of its run "
	            "that lie beside it",
	    HS_OPTION_SWITCH(&values.merge), .given = &values.has_merge } },
	{ HS_TAKES_AT,
	  { "at", 0, "MOMENT",
	    "look at this moment: start, peak, end, a time such as 2.5s, event:N, mark:NAME, or "
	    "mark:NAME#N for the N-th of that name",
	    HS_OPTION_MOMENT(&values.at) } },
	{ HS_TAKES_RANGE,
	  { "from", 0, "MOMENT",
	    "begin at this moment: start, peak, a time such as 2.5s, event:N, mark:NAME, or "
	    "mark:NAME#N for the N-th of that name",
	    HS_OPTION_MOMENT(&values.from) } },
	{ HS_TAKES_RANGE,
	  { "to", 0, "MOMENT", "end at this moment", HS_OPTION_MOMENT(&values.to) } },
	{ HS_TAKES_FILTERS,
	  { "focus", 0, "REGEX", "keep only stacks in which a function, file or module matches",
	    HS_OPTION_LIST(&values.focus) } },
	{ HS_TAKES_FILTERS,
	  { "ignore", 0, "REGEX", "leave out stacks in which a function, file or module matches",
	    HS_OPTION_LIST(&values.ignore) } },
	{ HS_TAKES_FILTERS,
	  { "thread", 0, "THREAD", "keep only what this thread allocated: a tid, a name or a glob",
	    HS_OPTION_LIST(&values.threads) } },
	{ HS_TAKES_FILTERS,
	  { "process", 0, "PROCESS",
	    "keep only what this process allocated: a pid, or the name of its program or trace",
	    HS_OPTION_LIST(&values.processes) } },
	{ HS_TAKES_FILTERS,
	  { "search", 0, "TEXT",
	    "keep only stacks in which a function or file, as shown, has this text in any case",
	    HS_OPTION_TEXT(&values.search) } },
	{ HS_TAKES_SUPPRESSIONS,
	  { "suppressions", 0, "FILE",
	    "do not count what the file's leak:GLOB lines match as live or lost",
	    HS_OPTION_LIST(&values.suppression_files) } },

	{ HS_TAKES_WRAPPERS,
	  { "skip-wrapper", 0, "NAME", "charge this function's blocks to its caller; may be a glob",
	    HS_OPTION_LIST(&values.wrappers) } },
	{ HS_TAKES_WRAPPERS,
	  { "skip-common-wrappers",
	    .summary = "do so for xmalloc, std::allocator and the like; in text this is on, unless "
	               "you give --no-skip-common-wrappers",
	    HS_OPTION_SWITCH(&values.skip_common_wrappers),
	    .given = &values.has_skip_common_wrappers } },
	{ HS_TAKES_WRAPPERS,
	  { "native", .summary = "charge an extension's blocks to it, not to the Python line",
	    HS_OPTION_SWITCH(&values.native) } },
	{ HS_TAKES_STACK_TEXT,
	  { "stack-depth", 0, "N", "in text, show this many frames of a stack; 0 shows all",
	    HS_OPTION_COUNT(&values.frames), .given = &values.has_frames } },
	{ HS_TAKES_STACK_TEXT,
	  { "full-names", .summary = "in text, keep template arguments, parameters and whole paths",
	    HS_OPTION_SWITCH(&values.full_names) } },
	{ HS_TAKES_STACK_TEXT,
	  { "source",
	    .summary = "show the source line under each of the top frames; put source in a page",
	    HS_OPTION_SWITCH(&values.source) } },

	{ HS_TAKES_SYMBOLS,
	  { "debug-dir", 0, "DIR", "look here too for the modules and their debug files",
	    HS_OPTION_LIST(&values.debug_dirs) } },
	{ HS_TAKES_SYMBOLS,
	  { "sysroot", 0, "DIR", "look for the recorded paths under this root",
	    HS_OPTION_TEXT(&values.sysroot) } },
	{ HS_TAKES_SYMBOLS,
	  { "trust-build-id",
	    .summary = "take names from a changed file if its build-id is the same",
	    HS_OPTION_SWITCH(&values.trust_build_id) } },
	{ HS_TAKES_STRICT,
	  { "strict", .summary = "exit with 1 if a module has changed or the trace is incomplete",
	    HS_OPTION_SWITCH(&values.strict) } },
	{ 0 },
};

const struct hs_options *hs_shared_options(void)
{
	return &values;
}

size_t hs_top_limit(const struct hs_options *options, size_t text_default)
{
	if (options->has_top)
		return options->top ? options->top : SIZE_MAX;
	return options->json ? SIZE_MAX : text_default;
}

bool hs_option_parse_duration(const struct hs_option *option, const char *value,
                              struct hs_error *err)
{
	return hs_parse_duration(value, option->target) ||
	       hs_fail(err, "It must be a time such as 2.5s, 300ms or 10min.");
}

bool hs_option_parse_moment(const struct hs_option *option, const char *value, struct hs_error *err)
{
	return hs_moment_parse(value, option->target) ||
	       hs_fail(err, "It must be start, peak, end, a time such as 2.5s, 300ms or 10min, "
	                    "event:N, or mark:NAME.");
}

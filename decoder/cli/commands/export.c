#include "decoder/output/export/export.h"
#include "decoder/cli/command.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/query/profile.h"

static struct {
	unsigned format;
	bool has_format;
	bool has_clock;
	bool has_threshold;
	struct hs_export_options export;
} flags = { .export = { .clock = HS_CLOCK_BEST, .threshold_percent = 1 } };

#define FORMATS(ROW) ROW(pprof) ROW(folded) ROW(massif) ROW(heaptrack) ROW(csv)
#define DECLARE(name) extern const struct hs_export_format hs_export_##name;
#define NAME_OF(name) #name,
#define FORMAT_OF(name) &hs_export_##name,
FORMATS(DECLARE)
static const char *const format_names[] = { FORMATS(NAME_OF) NULL };
static const struct hs_export_format *const formats[] = { FORMATS(FORMAT_OF) };

static const char *const clocks[] = {
	[HS_CLOCK_MILLISECONDS] = "ms",
	[HS_CLOCK_BYTES] = "bytes",
	NULL,
};

static const struct hs_option options[] = {
	{ "format", 'f', "FORMAT", "what to write", HS_OPTION_CHOICE(&flags.format, format_names),
	  .given = &flags.has_format },
	{ "full-names", .summary = "keep template arguments and parameters",
	  HS_OPTION_SWITCH(&flags.export.full_names) },
	{ "time-unit", 0, "UNIT", "massif's clock (default: bytes for runs under 0.1 s)",
	  HS_OPTION_CHOICE(&flags.export.clock, clocks), .given = &flags.has_clock },
	{ "threshold", 0, "PERCENT",
	  "in massif's trees, merge the branches below this share (default: 1)",
	  HS_OPTION_PERCENT(&flags.export.threshold_percent), .given = &flags.has_threshold },
	{ 0 },
};

/* A flag that is silently ignored would pass for one that worked. */
static const char *flag_not_heeded(const struct hs_options *shared, unsigned traits)
{
	if (shared->has_by && !(traits & HS_EXPORT_BY))
		return "--by";
	if (shared->by >= HS_HEAP_METRICS && formats[flags.format] != &hs_export_folded)
		return "that value of --by";
	if (shared->suppression_files.count && !(traits & HS_EXPORT_SUPPRESSIONS))
		return "--suppressions";
	if (flags.has_clock && !(traits & HS_EXPORT_SNAPSHOTS))
		return "--time-unit";
	if (flags.has_threshold && !(traits & HS_EXPORT_SNAPSHOTS))
		return "--threshold";
	return NULL;
}

static bool check_flags(struct hs_invocation *call, struct hs_error *err)
{
	if (!flags.has_format) {
		hs_auto_free char *choices = hs_choices_text(format_names);
		return hs_fail_usage(err, "'export' needs --format\nIt must be %s.", choices);
	}

	unsigned traits = formats[flags.format]->traits;
	const char *flag = flag_not_heeded(call->options, traits);
	if (flag)
		return hs_fail_usage(err,
		                     "%s does not apply to --format %s\n"
		                     "To see what does: heapscribe export --help",
		                     flag, format_names[flags.format]);
	return !(traits & HS_EXPORT_BINARY) || hs_refuse_terminal(call, err);
}

static void *writer;

/* What is mapped, lost or resident is not in the heap's sites. */
static bool export_profile(struct hs_input *input, struct hs_error *err)
{
	const struct hs_profile *profile = hs_input_profile(input, err);
	if (!profile)
		return false;
	hs_note_caveats(input);
	formats[flags.format]->add(writer,
	                           &(struct hs_export_trace){ input, { .list = profile->sites } });
	return true;
}

static bool export_input(struct hs_invocation *call, struct hs_input *input, struct hs_error *err)
{
	const struct hs_export_format *format = formats[flags.format];
	const char *path = input->path;
	if (call->options->by >= HS_HEAP_METRICS)
		return export_profile(input, err);
	if (input->process->sample_bytes && format->traits & HS_EXPORT_NO_WEIGHTS)
		hs_print_warning(
			"'%s' is sampled, and %s's format has no weights\n"
			"Sizes are scaled, so the bytes are estimates of the whole; but each "
			"sample counts as one allocation.\n"
			"For scaled counts too: --format pprof",
			path, format_names[flags.format]);

	struct hs_export_trace trace = {
		input, { HS_SITES_HEAP, .uses_own_peak = input->from.event > 0 }
	};
	if (format->listen) {
		struct hs_listener listener = format->listen(writer, &trace);
		listener.hears_exits = true;
		hs_input_listen_to_range(input, listener);
	}
	if (!(format->traits & HS_EXPORT_NO_SITES))
		hs_input_listen_to_range(input, hs_sites_listener(&trace.sites));
	hs_input_play(input);

	hs_note_caveats(input);
	hs_sites_finish(&trace.sites, input->replay, &input->filter);
	format->add(writer, &trace);
	hs_sites_free(&trace.sites);
	return true;
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{

	if (!check_flags(call, err) || !hs_find_traces(call, err))
		return false;

	const struct hs_export_format *format = formats[flags.format];
	const bool takes_many = format->traits & HS_EXPORT_MANY_TRACES;
	const bool merges = hs_merges(call, !takes_many);
	if (call->traces.count > 1 && !takes_many && !merges)
		return hs_fail_usage(err,
		                     "--format %s shows one heap over time\nLeave out --no-merge.",
		                     format_names[flags.format]);

	flags.export.out = call->out.file;
	flags.export.by = call->options->by;
	writer = format->open(&flags.export);
	const unsigned needs = HS_INPUT_FOR_PROGRAMS | HS_INPUT_OWN_BLOCKS | HS_INPUT_PROFILE |
	                       (isatty(fileno(call->out.file)) ? HS_INPUT_NO_PROGRESS : 0);
	bool done = hs_visit_traces(call, merges, needs, export_input, err);
	if (done && call->status != HS_STATUS_DONE)
		done = hs_fail(err, "nothing was exported, since a trace could not be used");
	if (done && format->finish)
		format->finish(writer);
	format->close(writer);
	return done;
}

const struct hs_command hs_command_export = {
	.name = "export",
	.summary = "convert traces for pprof, flame graphs, massif, heaptrack or a spreadsheet",
	.description =
		"Writes the heap of a trace, or of a folder of them, in another tool's format. "
		"pprof, folded and csv add up each trace's own figures, or with --merge give "
		"those of the run as one heap, as the others always do. pprof's in-use figures "
		"are those of the end, or of --at. --by chooses the figure of folded and the "
		"order of csv (default: peak). massif takes no suppressions.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe export --format pprof --at peak server.hst -o heap.pb.gz",
	                  "Look at the peak with 'go tool pprof'." },
			{ "heapscribe export --format pprof traces/ -o fleet.pb.gz",
	                  "Merge many processes into one profile." },
			{ "heapscribe export --format folded --by allocations server.hst -o "
	                  "heap.folded",
	                  "Make the input of a flame graph." },
			{ "heapscribe export --format heaptrack server.hst -o heaptrack.server",
	                  "Open a trace in heaptrack_gui." },
			{ 0 },
		},
	.operands = "TRACE...",
	.least_operands = 1,
	.most_operands = HS_ANY_NUMBER,
	.takes = HS_TAKES_MERGE | HS_TAKES_OUTPUT | HS_TAKES_BY | HS_TAKES_AT | HS_TAKES_RANGE |
	         HS_TAKES_FILTERS | HS_TAKES_SUPPRESSIONS | HS_TAKES_WRAPPERS | HS_TAKES_SYMBOLS |
	         HS_TAKES_STRICT,
	.options = options,
	.run = run,
};

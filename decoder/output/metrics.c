#include "decoder/output/metrics.h"

#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/output/export/export.h"

enum {
	MOST_LABEL_COLUMNS = 200
};

enum gauge {
	RUNNING,
	BEHIND,
	LIVE_BYTES,
	LIVE_BLOCKS,
	PEAK_BYTES,
	ALLOCATIONS,
	ALLOCATED_BYTES,
	MAPPED_BYTES,
	RESIDENT_BYTES,
	SAMPLE_BYTES,
	GAUGE_COUNT,
};

struct family {
	const char *name;
	const char *help;
};

static const struct family families[GAUGE_COUNT] = {
	[RUNNING] = { "running", "1 while the process runs and its trace grows." },
	[BEHIND] = { "behind",
	             "1 if recorded events have yet to be read, so the figures are old." },
	[LIVE_BYTES] = { "live_bytes", "Bytes in heap blocks that are not freed." },
	[LIVE_BLOCKS] = { "live_blocks", "Heap blocks that are not freed." },
	[PEAK_BYTES] = { "peak_bytes", "The most bytes that have been live at once." },
	[ALLOCATIONS] = { "allocations_total", "Heap blocks allocated." },
	[ALLOCATED_BYTES] = { "allocated_bytes_total", "Bytes allocated in heap blocks." },
	[MAPPED_BYTES] = { "mapped_bytes", "Bytes that the program has mapped itself." },
	[RESIDENT_BYTES] = { "resident_bytes", "RSS at the tracer's latest sample." },
	[SAMPLE_BYTES] = { "sample_interval_bytes",
	                   "Mean bytes between sampled blocks; 0 if every block is recorded." },
};

struct process {
	const struct hs_input *input;
	char *labels;
	struct hs_profile profile;
	uint64_t values[GAUGE_COUNT];
};

typedef HS_VECTOR(struct process) process_list;

/* What goes between the quotes: UTF-8 without control codes, and of bounded length. */
static char *label_value(const char *text)
{
	hs_auto_free char *shown = hs_escape_to_fit(text, MOST_LABEL_COLUMNS);
	char *value = hs_alloc(2 * strlen(shown) + 1, 1), *end = value;
	for (const char *at = shown; *at; at++) {
		if (*at == '\\' || *at == '"')
			*end++ = '\\';
		*end++ = *at;
	}
	return value;
}

/* Processes in containers may share a pid, so it takes the trace's name to tell them apart. */
static char *labels_of(const struct hs_followed *followed, const struct hs_input *input)
{
	hs_auto_free char *program = label_value(basename(input->process->executable.bytes));
	hs_auto_free char *trace = label_value(basename(input->path));
	return hs_format("program=\"%s\",pid=\"%u\"%s%s%s", program, input->process->pid,
	                 followed->is_folder ? ",trace=\"" : "", followed->is_folder ? trace : "",
	                 followed->is_folder ? "\"" : "");
}

static struct process describe(const struct hs_followed *followed,
                               const struct hs_followed_trace *trace)
{
	struct hs_input *input = trace->input;
	const struct hs_totals *totals = &input->replay->totals;
	const struct hs_profile profile =
		hs_profile_take(&trace->sites, input->replay, &input->filter, HS_PROFILE_OF_MOMENT);
	return (struct process){
		input,
		labels_of(followed, input),
		profile,
		{ [RUNNING] = input->ending.kind == HS_ENDING_RUNNING,
		  [BEHIND] = trace->is_due,
		  [LIVE_BYTES] = profile.total.live_bytes,
		  [LIVE_BLOCKS] = profile.total.live_blocks,
		  [PEAK_BYTES] = profile.total.peak_bytes,
		  [ALLOCATIONS] = profile.total.allocations,
		  [ALLOCATED_BYTES] = profile.total.allocated_bytes,
		  [MAPPED_BYTES] = totals->mapped.all.bytes,
		  [RESIDENT_BYTES] = totals->memory.rss_bytes,
		  [SAMPLE_BYTES] = input->process->sample_bytes },
	};
}

static void begin_family(FILE *out, struct family family)
{
	fprintf(out, "# HELP heapscribe_%s %s\n# TYPE heapscribe_%s %s\n", family.name, family.help,
	        family.name, strstr(family.name, "_total") ? "counter" : "gauge");
}

struct function {
	const char *label;
	uint64_t live_bytes;
};

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	int order = hs_compare_u64(b->live_bytes, a->live_bytes);
	return order ? order : strcmp(a->label, b->label);
}

static void write_function(FILE *out, const struct process *process, struct function function)
{
	fprintf(out, "heapscribe_function_live_bytes{%s,function=\"%s\"} %" PRIu64 "\n",
	        process->labels, function.label, function.live_bytes);
}

/* Functions are added up by their label, since two series must never have the same one. */
static void write_functions(FILE *out, const struct process *process, size_t most)
{
	struct hs_stacks *stacks = process->profile.stacks;
	struct hs_numbering labels = { 0 };
	HS_VECTOR(struct function) functions = { 0 };
	hs_vector_for_each(site, &process->profile.sites) {
		if (!site->figures.live_bytes)
			continue;
		const struct hs_frame frame = hs_allocating_frame(stacks, site->stack);
		hs_auto_free char *name = hs_export_name(stacks, &frame, false);
		hs_auto_free char *label = label_value(name);
		size_t index = hs_number_of(&labels, label, NULL) - 1;
		struct function *function = hs_vector_at_grown(&functions, index);
		function->label = labels.strings.items[index];
		function->live_bytes += site->figures.live_bytes;
	}

	hs_vector_sort(&functions, compare_functions);
	struct function others = { "[other]", process->values[LIVE_BYTES] };
	for (size_t i = 0; i < HS_MIN(functions.count, most); i++) {
		if (strcmp(functions.items[i].label, others.label) == 0)
			continue;
		write_function(out, process, functions.items[i]);
		others.live_bytes -= functions.items[i].live_bytes;
	}
	write_function(out, process, others);
	hs_vector_free(&functions);
	hs_numbering_free(&labels);
}

static void write_caveats(FILE *out, const struct process *process)
{
	hs_auto_caveats hs_caveats caveats = hs_caveats_of(process->input);
	struct hs_numbering kinds = { 0 };
	hs_vector_for_each(caveat, &caveats) {
		bool is_new;
		hs_number_of(&kinds, caveat->kind, &is_new);
		if (is_new)
			fprintf(out, "heapscribe_caveat{%s,kind=\"%s\"} 1\n", process->labels,
			        caveat->kind);
	}
	hs_numbering_free(&kinds);
}

static void write_count(FILE *out, struct family family, size_t count)
{
	begin_family(out, family);
	fprintf(out, "heapscribe_%s %zu\n", family.name, count);
}

void hs_write_metrics(FILE *out, const struct hs_followed *followed, size_t most_functions)
{
	process_list processes = { 0 };
	hs_vector_for_each(trace, &followed->traces) {
		if ((*trace)->has_caught_up)
			hs_vector_push(&processes, describe(followed, *trace));
	}

	write_count(out, (struct family){ "processes", "Processes that are reported." },
	            processes.count);
	write_count(out,
	            (struct family){ "processes_left_out",
	                             "Processes that are too many, or are still being read." },
	            followed->left_out + followed->traces.count - processes.count);
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		begin_family(out, families[gauge]);
		hs_vector_for_each(process, &processes)
			fprintf(out, "heapscribe_%s{%s} %" PRIu64 "\n", families[gauge].name,
			        process->labels, process->values[gauge]);
	}
	begin_family(out, (struct family){ "function_live_bytes",
	                                   "Live bytes by the function that allocated them." });
	hs_vector_for_each(process, &processes)
		write_functions(out, process, most_functions);
	begin_family(out, (struct family){ "caveat", "1 for each way in which the figures are less "
	                                             "than the whole truth." });
	hs_vector_for_each(process, &processes) {
		write_caveats(out, process);
		free(process->labels);
		hs_profile_free(&process->profile);
	}
	hs_vector_free(&processes);
}

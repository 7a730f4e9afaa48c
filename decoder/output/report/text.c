/* decoder/output/report/text.c: which sections a report has, and in what order. */
#include "decoder/output/report/report.h"
#include "decoder/output/text/ranking.h"
#include "decoder/stacks/runtime.h"

enum {
	ONLY_RANKING_TOP = 10,
	MAIN_TOP = 5,
	MINOR_TOP = 3,
};

static const char *const titles[HS_METRIC_COUNT] = {
	[HS_METRIC_PEAK] = "Held at the peak",
	[HS_METRIC_LIVE] = "Still live",
	[HS_METRIC_ALLOCATIONS] = "Most allocations",
	[HS_METRIC_BYTES] = "Most bytes allocated",
	[HS_METRIC_TEMPORARY] = "Most temporary allocations",
	[HS_METRIC_MAPPED] = "Mappings, at their peak",
	[HS_METRIC_LOST] = "Lost",
	[HS_METRIC_RSS] = "Resident, at the highest RSS",
};

struct sections {
	const struct hs_printer *out;
	const struct hs_report *report;
	const struct hs_report_view *view;
};

static struct hs_ranking_view ranking_of(const struct sections *sections,
                                         const struct hs_sites *sites, enum hs_metric metric,
                                         size_t top)
{
	bool is_mappings =
		sites->kind == HS_SITES_ANONYMOUS_MAPPINGS || sites->kind == HS_SITES_FILE_MAPPINGS;

	return (struct hs_ranking_view){
		.style = sections->view->style,
		.sites = &sites->list,
		.metric = metric,
		.top = hs_report_top(sections->view, top),
		.hides_small =
			!sections->view->top && !sections->view->has_by && metric != HS_METRIC_LIVE,
		.omits_blocks = is_mappings,
		.is_sampled = sections->report->input->process->sample_bytes && !is_mappings &&
		              sites->kind != HS_SITES_POOLS,
	};
}

/* Prints nothing where there is nothing to rank. */
static void print_section(const struct sections *sections, const char *title,
                          const struct hs_sites *sites, enum hs_metric metric, size_t top)
{
	if (!hs_figures_have(&sites->total, metric))
		return;
	const struct hs_ranking_view ranking = ranking_of(sections, sites, metric, top);
	hs_print_heading(sections->out, "%s", title);
	hs_print_ranking(sections->out, &ranking);
}

static bool ends_at_peak(const struct hs_sites *heap)
{
	hs_vector_for_each(site, &heap->list) {
		if (site->figures.peak_bytes != site->figures.live_bytes ||
		    site->figures.peak_blocks != site->figures.live_blocks)
			return false;
	}
	return true;
}

static void print_heap_sections(const struct sections *sections)
{
	const struct hs_sites *heap = &sections->report->heap;

	if (ends_at_peak(heap)) {
		print_section(sections, "Held at the peak, and still live", heap, HS_METRIC_LIVE,
		              MAIN_TOP);
	} else {
		print_section(sections, titles[HS_METRIC_PEAK], heap, HS_METRIC_PEAK, MAIN_TOP);
		print_section(sections, titles[HS_METRIC_LIVE], heap, HS_METRIC_LIVE, MINOR_TOP);
	}
	print_section(sections, titles[HS_METRIC_ALLOCATIONS], heap, HS_METRIC_ALLOCATIONS,
	              MINOR_TOP);
	if (!sections->report->input->process->sample_bytes)
		print_section(sections, titles[HS_METRIC_TEMPORARY], heap, HS_METRIC_TEMPORARY,
		              MINOR_TOP);
}

static void print_sections_beside_heap(const struct sections *sections)
{
	const struct hs_report *report = sections->report;
	const struct {
		const char *title;
		const struct hs_sites *sites;
		enum hs_metric metric;
	} others[] = {
		{ "Inherited, and still held", &report->inherited, HS_METRIC_LIVE },
		{ "Pools, at their peak", &report->pools, HS_METRIC_PEAK },
		{ "Anonymous mappings, at their peak", &report->anonymous_mappings,
		  HS_METRIC_PEAK },
		{ "File mappings, at their peak", &report->file_mappings, HS_METRIC_PEAK },
	};

	/* What is small beside the heap needs only its line in the summary. */
	uint64_t least_bytes = sections->view->top ? 0 : report->heap.total.peak_bytes / 20;
	for (size_t i = 0; i < HS_COUNT_OF(others); i++) {
		if (others[i].sites == &report->pools ||
		    hs_figures_value(&others[i].sites->total, others[i].metric) >= least_bytes)
			print_section(sections, others[i].title, others[i].sites, others[i].metric,
			              MINOR_TOP);
	}
}

/* Where much of the peak has no line to point to, says how to get one. */
static void print_symbol_advice(const struct sections *sections)
{
	const struct hs_sites *heap = &sections->report->heap;
	struct hs_stacks *stacks = sections->view->style->stacks;
	HS_VECTOR(uint64_t) bytes_by_module = { 0 };

	hs_vector_for_each(site, &heap->list) {
		if (!site->figures.peak_bytes)
			continue;
		const struct hs_frame frame = hs_allocating_frame(stacks, site->stack);
		const struct hs_module *module =
			hs_location_get(
				stacks,
				hs_stack_location(stacks, hs_frames_of(stacks, site->stack).stack))
				.module;
		if (frame.module && !frame.file && !hs_runtime_label(stacks, site->stack))
			*hs_vector_at_grown(&bytes_by_module, module->id) +=
				site->figures.peak_bytes;
	}

	for (uint32_t id = 0; id < bytes_by_module.count; id++) {
		if (bytes_by_module.items[id] <= heap->total.peak_bytes / 4)
			continue;
		const struct hs_module *module = stacks->modules.items[id];
		const char *advice = hs_symbol_module_verdict(module->symbols)->advice;
		hs_auto_free char *line = hs_format("%s has no source lines. %s",
		                                    basename(module->path), advice ? advice : "");
		hs_print_wrapped(sections->out, 0, line);
	}
	hs_vector_free(&bytes_by_module);
}

static void print_next_steps(const struct sections *sections)
{
	if (!sections->report->heap.total.allocations)
		return;
	hs_print(sections->out, "\n");
	print_symbol_advice(sections);
	hs_print_wrapped(
		sections->out, 0,
		"Containers and wrappers are charged to their callers; to see them, give "
		"--no-skip-common-wrappers. For more: --top N, --group-by line, --stack-depth N, "
		"--tree top-down, --histograms, --help");
}

static void print_chosen_ranking(const struct sections *sections)
{
	const struct hs_report_view *view = sections->view;
	struct hs_ranking_view ranking =
		ranking_of(sections, &sections->report->heap, view->by, ONLY_RANKING_TOP);
	if (sections->report->profile) {
		ranking.sites = &sections->report->profile->sites;
		ranking.omits_blocks = true;
		ranking.is_sampled = false;
	}

	hs_print_heading(sections->out, "%s", titles[view->by]);
	if (view->by == HS_METRIC_TEMPORARY && ranking.is_sampled)
		hs_print(sections->out, "  A sampled trace cannot tell.\n");
	else if (view->has_tree)
		hs_print_call_tree(sections->out, &ranking, view->tree, view->least_share);
	else
		hs_print_ranking(sections->out, &ranking);
}

void hs_print_report(const struct hs_printer *out, const struct hs_report *report,
                     const struct hs_report_view *view)
{
	const struct sections sections = { out, report, view };
	const struct hs_report_parts *parts = &report->parts;

	hs_print_report_summary(out, report);
	hs_print_processes(out, report, view);
	hs_print_misuses(out, report, view);
	if (view->has_by || view->has_tree) {
		print_chosen_ranking(&sections);
	} else if (!parts->histograms && !parts->threads && !parts->reallocs) {
		print_heap_sections(&sections);
		print_sections_beside_heap(&sections);
		print_next_steps(&sections);
	}

	if (parts->histograms)
		hs_print_histograms(out, &report->histograms);
	if (parts->threads)
		hs_print_thread_totals(out, report, view);
	if (parts->reallocs)
		hs_print_realloc_chains(out, report, view);
}

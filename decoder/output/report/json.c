/* decoder/output/report/json.c: a report as one document. docs/reference/json.md lists its members.
 */
#include "decoder/output/diff.h"
#include "decoder/output/json/stack.h"
#include "decoder/output/preamble.h"
#include "decoder/output/report/compact.h"
#include "decoder/output/report/report.h"
#include "decoder/profile/ranking.h"
#include "decoder/stacks/runtime.h"

struct writer {
	struct hs_json *json;
	const struct hs_replay *replay;
	struct hs_stacks *stacks;
	const struct hs_report_view *view;
};

static void write_margins(struct hs_json *json, const struct hs_variances *variance)
{
	hs_json_begin_object(json, "margins");
	hs_json_uint(json, "allocations", hs_margin(variance->allocations));
	hs_json_uint(json, "allocated_bytes", hs_margin(variance->allocated_bytes));
	hs_json_uint(json, "peak_bytes", hs_margin(variance->peak_bytes));
	hs_json_uint(json, "live_bytes", hs_margin(variance->live_bytes));
	hs_json_uint(json, "live_blocks", hs_margin(variance->live_blocks));
	hs_json_end_object(json);
}

static void write_figures(const struct writer *writer, enum hs_sites_kind kind,
                          const struct hs_figures *figures)
{
	struct hs_json *json = writer->json;
	bool is_blocks = kind != HS_SITES_ANONYMOUS_MAPPINGS && kind != HS_SITES_FILE_MAPPINGS;
	bool is_sampled =
		writer->replay->process->sample_bytes && is_blocks && kind != HS_SITES_POOLS;

	if (kind != HS_SITES_INHERITED) {
		hs_json_uint(json, "allocations", figures->allocations);
		hs_json_uint(json, "allocated_bytes", figures->allocated_bytes);
		hs_json_uint(json, "peak_bytes", figures->peak_bytes);
	}
	hs_json_uint(json, "live_bytes", figures->live_bytes);
	if (is_blocks)
		hs_json_uint(json, "live_blocks", figures->live_blocks);
	if (kind == HS_SITES_HEAP || kind == HS_SITES_POOLS) {
		hs_json_uint(json, "peak_blocks", figures->peak_blocks);
		hs_json_uint_or_null(json, "temporary", figures->temporary, !is_sampled);
		hs_json_uint(json, "suppressed_bytes", figures->suppressed_bytes);
		hs_json_uint(json, "suppressed_blocks", figures->suppressed_blocks);
	}
	if (kind == HS_SITES_HEAP && writer->view->by >= HS_HEAP_METRICS)
		hs_json_uint(json, hs_metric_member(writer->view->by),
		             hs_figures_value(figures, writer->view->by));
	if (is_sampled && kind == HS_SITES_HEAP)
		write_margins(json, &figures->variance);
}

static void write_row(const struct writer *writer, enum hs_sites_kind kind,
                      const struct hs_ranked_row *row, enum hs_metric metric)
{
	struct hs_json *json = writer->json;
	const uint32_t stack = row->heaviest->stack;
	hs_json_begin_object(json, NULL);
	write_figures(writer, kind, &row->figures);
	hs_json_string(json, "allocated_with",
	               hs_function_name(hs_stack_function(writer->stacks, stack)));
	hs_json_string(json, "runtime", hs_runtime_label(writer->stacks, stack));
	hs_shares shares = hs_row_shares(row, metric);
	hs_json_row_members(json, writer->stacks, &shares);
	hs_vector_free(&shares);
	hs_json_end_object(json);
}

static void write_sites(const struct writer *writer, enum hs_sites_kind kind,
                        const hs_site_list *sites)
{
	const enum hs_metric by = writer->view->by;
	const enum hs_metric metric =
		kind == HS_SITES_HEAP || by < HS_HEAP_METRICS ? by : HS_METRIC_PEAK;
	hs_auto_ranking struct hs_ranking ranking = hs_rank(sites, writer->stacks, metric, true);
	ranking.rows.count = HS_MIN(ranking.rows.count, hs_report_top(writer->view, SIZE_MAX));
	if (writer->view->is_compact && kind == HS_SITES_HEAP) {
		hs_json_compact_sites(writer->json, writer->stacks, &ranking);
		return;
	}
	hs_json_begin_array(writer->json, "sites");
	hs_vector_for_each(row, &ranking.rows)
		write_row(writer, kind, row, metric);
	hs_json_end_array(writer->json);
}

static void write_totals(const struct writer *writer, const struct hs_report *report)
{
	struct hs_json *json = writer->json;
	const struct hs_figures *total = &report->heap.total;

	hs_json_begin_object(json, "totals");
	struct hs_figures figures = *total;
	if (report->profile) {
		figures.mapped_bytes = report->profile->total.mapped_bytes;
		figures.lost_bytes = report->profile->total.lost_bytes;
		figures.rss_bytes = report->profile->total.rss_bytes;
	}
	write_figures(writer, HS_SITES_HEAP, &figures);
	hs_json_uint(json, "frees",
	             total->allocations - total->live_blocks - total->suppressed_blocks);
	hs_json_uint_or_null(json, "unmatched_frees", report->unmatched_frees,
	                     hs_replay_knows_every_block(writer->replay));
	hs_json_uint(json, "failed", report->failed);
	hs_json_uint(json, "peak_time_us", report->heap.peak.time_us);
	hs_json_uint(json, "own_peak_bytes", report->heap.own_peak_bytes);
	hs_json_uint_or_null(json, "mapped_peak_bytes", report->mapped.peak_bytes,
	                     writer->replay->process->records_mappings);
	hs_json_uint_or_null(json, "mapped_live_bytes", report->mapped.bytes,
	                     writer->replay->process->records_mappings);
	hs_json_uint_or_null(json, "peak_rss_bytes", report->peak_rss_bytes,
	                     report->peak_rss_bytes);
	hs_json_end_object(json);
}

static void write_group(const struct writer *writer, const char *key, struct hs_sites *sites)
{
	hs_json_begin_object(writer->json, key);
	write_figures(writer, sites->kind, &sites->total);
	if (sites->kind == HS_SITES_INHERITED) {
		hs_json_uint(writer->json, "bytes", writer->replay->totals.inherited.at_fork.bytes);
		hs_json_uint(writer->json, "blocks",
		             writer->replay->totals.inherited.at_fork.blocks);
	}
	write_sites(writer, sites->kind, &sites->list);
	hs_json_end_object(writer->json);
}

static void write_beside_heap(const struct writer *writer, struct hs_report *report)
{
	if (writer->replay->process->records_mappings) {
		hs_json_begin_object(writer->json, "mappings");
		write_group(writer, "anonymous", &report->anonymous_mappings);
		write_group(writer, "file", &report->file_mappings);
		hs_json_end_object(writer->json);
	} else {
		hs_json_null(writer->json, "mappings");
	}
	write_group(writer, "pools", &report->pools);
	if (writer->replay->inheritance == HS_INHERITS_KNOWN)
		write_group(writer, "inherited", &report->inherited);
	else
		hs_json_null(writer->json, "inherited");
}

static void write_blind_spots(const struct writer *writer)
{
	static const struct {
		enum hs_blind_spot bit;
		const char *name;
	} spots[] = {
		{ HS_BLIND_OWN_MALLOC, "own_malloc" },
		{ HS_BLIND_OWN_NEW, "own_new" },
		{ HS_BLIND_NO_UNWINDER, "no_unwinder" },
	};

	hs_json_begin_array(writer->json, "blind_spots");
	for (size_t i = 0; i < HS_COUNT_OF(spots); i++) {
		if (writer->replay->process->blind_spots & spots[i].bit)
			hs_json_string(writer->json, NULL, spots[i].name);
	}
	if (hs_replay_is_bypassed(writer->replay))
		hs_json_string(writer->json, NULL, "partial");
	hs_json_end_array(writer->json);
}

static void write_misuses(const struct writer *writer, const struct hs_misuses *misuses)
{
	static const char *const kinds[] = {
		[HS_MISUSE_DOUBLE_FREE] = "double_free",
		[HS_MISUSE_MISMATCH] = "mismatch",
		[HS_MISUSE_FAILED] = "failed",
	};
	struct hs_json *json = writer->json;

	hs_json_begin_array(json, "misuse");
	hs_vector_for_each(misuse, &misuses->list) {
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "kind", kinds[misuse->kind]);
		hs_json_uint(json, "count", misuse->count);
		hs_json_uint(json, "time_us", misuse->time_us);
		hs_json_uint(json, "size", misuse->size);
		hs_json_string(json, "allocated_with", hs_function_name(misuse->allocated_with));
		hs_json_string(json, "released_with",
		               misuse->kind == HS_MISUSE_FAILED
		                       ? NULL
		                       : hs_function_name(misuse->released_with));
		hs_json_location(json, "caller", writer->stacks, misuse->caller);
		hs_json_location(json, "first_caller", writer->stacks, misuse->first_caller);
		hs_json_stack(json, "released_by", writer->stacks, misuse->released_by);
		hs_json_stack(json, "first_released_by", writer->stacks, misuse->first_released_by);
		hs_json_stack_members(json, writer->stacks, misuse->stack);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

/* A `limit` of 0 is none. */
static void write_bucket(struct hs_json *json, const char *limit_key, uint64_t limit,
                         struct hs_weight weight)
{
	if (!weight.blocks)
		return;
	hs_json_begin_object(json, NULL);
	hs_json_uint_or_null(json, limit_key, limit, limit != 0);
	hs_json_uint(json, "blocks", weight.blocks);
	hs_json_uint(json, "bytes", weight.bytes);
	hs_json_end_object(json);
}

static void write_histograms(struct hs_json *json, const struct hs_histograms *histograms)
{
	hs_json_begin_object(json, "histograms");
	hs_json_begin_array(json, "sizes");
	for (size_t i = 0; i < HS_SIZE_BUCKETS; i++)
		write_bucket(json, "up_to_bytes", hs_size_bucket_limit(i), histograms->sizes[i]);
	hs_json_end_array(json);
	hs_json_begin_array(json, "lifetimes");
	for (size_t i = 0; i < HS_LIFETIME_BUCKETS; i++)
		write_bucket(json, "under_us", hs_lifetime_bucket_limit_us(i),
		             histograms->lifetimes[i]);
	hs_json_end_array(json);
	hs_json_end_object(json);
}

static void write_threads(const struct writer *writer, const hs_thread_totals *threads)
{
	struct hs_json *json = writer->json;

	hs_json_begin_array(json, "threads");
	hs_vector_for_each(total, threads) {
		const struct hs_thread *thread = &writer->replay->threads.items[total->thread];
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, "pid", hs_replay_process_of(writer->replay, total->thread)->pid);
		hs_json_uint(json, "tid", thread->tid);
		hs_json_string(json, "name", thread->name);
		hs_json_uint(json, "allocations", total->allocations);
		hs_json_uint(json, "allocated_bytes", total->allocated_bytes);
		hs_json_uint(json, "own_peak_bytes", total->own_peak_bytes);
		hs_json_uint(json, "live_bytes", total->live_bytes);
		hs_json_uint(json, "live_blocks", total->live_blocks);
		hs_json_uint(json, "frees", total->frees);
		hs_json_uint(json, "foreign_frees", total->foreign_frees);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

static void write_chains(const struct writer *writer, const struct hs_realloc_chains *chains)
{
	struct hs_json *json = writer->json;
	if (writer->replay->process->sample_bytes) {
		hs_json_null(json, "realloc_chains");
		return;
	}

	hs_json_begin_array(json, "realloc_chains");
	hs_vector_for_each(site, &chains->sites) {
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, "steps", site->steps);
		hs_json_uint(json, "longest_chain", site->longest_chain);
		hs_json_uint(json, "grown_bytes", site->grown_bytes);
		hs_json_uint(json, "largest_bytes", site->largest_bytes);
		hs_json_uint(json, "carried_bytes", site->carried_bytes);
		hs_json_uint(json, "moved_bytes", site->moved_bytes);
		hs_json_stack_members(json, writer->stacks, site->stack);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

/* Rows in pre-order, each with its depth: nesting would be too deep for most JSON readers. */
static void write_branches(const struct writer *writer, struct hs_call_tree *tree,
                           const struct hs_branch *branch, uint64_t least_value, size_t depth)
{
	hs_branch_list parts = hs_branch_split(tree, branch, HS_SPLIT_BY_FUNCTION);

	hs_vector_for_each(part, &parts) {
		if (part->kind == HS_BRANCH_END ||
		    hs_figures_value(&part->figures, tree->metric) < least_value)
			continue;
		hs_json_begin_object(writer->json, NULL);
		hs_json_uint(writer->json, "depth", depth);
		hs_json_uint(writer->json, "value", hs_figures_value(&part->figures, tree->metric));
		if (part->kind == HS_BRANCH_FRAME)
			hs_json_frame(writer->json, "frame", &part->frame);
		else
			hs_json_null(writer->json, "frame");
		hs_json_end_object(writer->json);
		if (hs_branch_goes_on(tree, part))
			write_branches(writer, tree, part, least_value, depth + 1);
	}
	hs_vector_free(&parts);
}

static void write_tree(const struct writer *writer, const hs_site_list *sites)
{
	const struct hs_report_view *view = writer->view;
	struct hs_call_tree tree = { writer->stacks, view->tree, view->by, .full_names = true };
	const struct hs_branch root = hs_call_tree_root(&tree, sites->items, sites->count);

	hs_json_begin_array(writer->json, "tree");
	write_branches(writer, &tree, &root,
	               hs_share_of(hs_figures_value(&root.figures, view->by), view->least_share),
	               0);
	hs_json_end_array(writer->json);
	hs_call_tree_free(&tree);
}

void hs_json_report(struct hs_json *json, struct hs_report *report,
                    const struct hs_report_view *view)
{
	const struct writer writer = { json, report->input->replay, report->input->stacks, view };

	hs_json_begin_document(json);
	hs_json_preamble_members(json, report->input);
	write_blind_spots(&writer);
	write_totals(&writer, report);
	const hs_site_list *sites = report->profile ? &report->profile->sites : &report->heap.list;
	hs_json_string(json, "group_by", hs_row_noun(writer.stacks));
	if (report->input->paths.count)
		hs_json_processes_members(json, report, view->by);
	write_sites(&writer, HS_SITES_HEAP, sites);
	write_beside_heap(&writer, report);
	write_misuses(&writer, &report->misuses);

	if (report->parts.histograms)
		write_histograms(json, &report->histograms);
	if (report->parts.threads)
		write_threads(&writer, &report->threads);
	if (report->parts.reallocs)
		write_chains(&writer, &report->chains);
	if (view->has_tree)
		write_tree(&writer, sites);
	hs_json_end_document(json);
}

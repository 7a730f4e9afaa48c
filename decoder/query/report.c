#include "decoder/query/report.h"

#include "decoder/replay/past.h"

/* For a loop over `report`'s kinds of site. */
#define ALL_SITES(report)                                                                    \
	{                                                                                    \
		&(report)->heap, &(report)->pools, &(report)->anonymous_mappings,            \
			&(report)->file_mappings, &(report)->inherited, &(report)->processes \
	}

static void change_gauges(struct hs_report *report, const struct hs_mapping *mapping,
                          uint64_t change)
{
	struct hs_gauge *gauges[] = { &report->mapped, &report->reserved };
	size_t count = mapping->flags & HS_MAP_ALLOCATOR  ? 0
	               : mapping->flags & HS_MAP_RESERVED ? 2
	                                                  : 1;

	for (size_t i = 0; i < count; i++) {
		gauges[i]->bytes += change;
		gauges[i]->peak_bytes = HS_MAX(gauges[i]->peak_bytes, gauges[i]->bytes);
	}
}

static void on_map(void *context, struct hs_replay *replay, const struct hs_mapping *mapping)
{
	(void)replay;
	change_gauges(context, mapping, mapping->size);
}

static void on_unmap(void *context, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	(void)replay;
	change_gauges(context, &unmap->piece, -unmap->piece.size);
}

static void on_unmatched_free(void *context, struct hs_replay *replay,
                              const struct hs_unmatched_free *call)
{
	(void)replay;
	(void)call;
	((struct hs_report *)context)->unmatched_frees++;
}

static void on_failed(void *context, struct hs_replay *replay,
                      const struct hs_failed_allocation *call)
{
	(void)replay;
	(void)call;
	((struct hs_report *)context)->failed++;
}

static void on_memory(void *context, struct hs_replay *replay, const struct hs_memory_note *sample)
{
	(void)replay;
	struct hs_report *report = context;
	report->peak_rss_bytes = HS_MAX(report->peak_rss_bytes, hs_highest_rss(sample));
}

static void on_past(void *context, struct hs_replay *replay, const struct hs_past *past)
{
	struct hs_report *report = context;
	report->peak_rss_bytes = replay->totals.peak_rss_bytes;
	if (past->is_filtered)
		return;
	report->mapped = replay->totals.mapped.all;
	report->reserved = replay->totals.mapped.reserved;
	report->unmatched_frees = replay->totals.heap.unmatched_frees;
	report->failed = replay->totals.failed;
}

struct hs_report *hs_report_new(struct hs_input *input, struct hs_report_parts parts)
{
	const struct hs_replay *replay = input->replay;
	hs_input_play_to_from(input);
	struct hs_report *report = hs_new(struct hs_report);
	*report = (struct hs_report){
		.input = input,
		.parts = parts,
		.heap = { HS_SITES_HEAP, .uses_own_peak = replay->now.event > 0,
		          .own_peak = replay->now },
		.pools.kind = HS_SITES_POOLS,
		.anonymous_mappings.kind = HS_SITES_ANONYMOUS_MAPPINGS,
		.file_mappings.kind = HS_SITES_FILE_MAPPINGS,
		.inherited.kind = HS_SITES_INHERITED,
		.processes = { HS_SITES_PROCESSES, .uses_own_peak = replay->now.event > 0,
		               .own_peak = replay->now },
		.misuses.filter = &input->filter,
	};
	parts.reallocs &= !replay->process->sample_bytes;

	const struct {
		bool wanted;
		struct hs_listener listener;
	} listeners[] = {
		{ true, hs_sites_listener(&report->heap) },
		{ true, hs_sites_listener(&report->pools) },
		{ true, hs_sites_listener(&report->anonymous_mappings) },
		{ true, hs_sites_listener(&report->file_mappings) },
		{ true,
		  { .context = report,
		    .hears_exits = true,
		    .past = on_past,
		    .map = on_map,
		    .unmap = on_unmap,
		    .failed = on_failed,
		    .unmatched_free = on_unmatched_free,
		    .memory = on_memory } },
		{ replay->members.count > 0, hs_sites_listener(&report->processes) },
		{ parts.histograms, hs_histograms_listener(&report->histograms) },
		{ parts.threads, hs_thread_totals_listener(&report->threads) },
		{ parts.reallocs, hs_realloc_chains_listener(&report->chains) },
	};
	for (size_t i = 0; i < HS_COUNT_OF(listeners); i++) {
		if (listeners[i].wanted)
			hs_input_listen_to_range(input, listeners[i].listener);
	}

	const struct hs_listener misuses = hs_misuses_listener(&report->misuses);
	hs_replay_listen(input->replay, misuses);
	return report;
}

void hs_report_finish(struct hs_report *report)
{
	struct hs_sites *const all_sites[] = ALL_SITES(report);

	hs_sites_add_inherited(&report->inherited, report->input->replay, &report->input->filter);
	for (size_t i = 0; i < HS_COUNT_OF(all_sites); i++)
		hs_sites_finish(all_sites[i], report->input->replay, &report->input->filter);
	report->mapped.bytes = report->anonymous_mappings.total.live_bytes +
	                       report->file_mappings.total.live_bytes;
	hs_misuses_finish(&report->misuses);
	hs_thread_totals_finish(&report->threads);
	hs_realloc_chains_finish(&report->chains);
}

void hs_report_free(struct hs_report *report)
{
	if (!report)
		return;

	struct hs_sites *const all_sites[] = ALL_SITES(report);
	for (size_t i = 0; i < HS_COUNT_OF(all_sites); i++)
		hs_sites_free(all_sites[i]);
	hs_misuses_free(&report->misuses);
	hs_vector_free(&report->threads);
	hs_realloc_chains_free(&report->chains);
	free(report);
}

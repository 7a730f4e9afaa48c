#include "decoder/query/findings.h"

#include <stdarg.h>

#include "decoder/base/units.h"
#include "decoder/profile/ranking.h"
#include "decoder/stacks/runtime.h"

enum {
	MOST_GROWING = 2,
	/* Growth is a finding from this much, and from this fraction of the peak. */
	LEAST_GROWN_BYTES = 256 << 10,
	LEAST_GROWN_DIVISOR = 50,
	/* Free space is one from this much, if it is half of RSS for a quarter of the run. */
	LEAST_FREE_BYTES = 4 << 20,
	/* Temporary blocks are one from this many, if they are a tenth of all. */
	LEAST_TEMPORARY = 10000,
};

struct finder {
	const struct hs_input *input;
	const struct hs_overview *overview;
	hs_findings findings;
};

HS_PRINTF(3, 4)
static void add(struct finder *finder, enum hs_finding_kind kind, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	hs_vector_push(&finder->findings, { kind, .text = hs_vformat(format, arguments) });
	va_end(arguments);
}

/* "parse (parser.c:12)". The caller frees it. */
static char *name_of(const struct finder *finder, const hs_shares *shares)
{
	const struct hs_stack_style *style = &finder->input->style;
	const char *label = hs_runtime_label(style->stacks, hs_heaviest_stack(shares));
	if (label)
		return hs_format("the runtime (%s)", label);
	const struct hs_frame frame = hs_common_frame(style->stacks, shares);
	hs_auto_free char *name = hs_frame_name(style, &frame),
			  *place = hs_frame_place(style, &frame);
	return *place ? hs_format("%s (%s)", name, place) : hs_strdup(name);
}

static void find_misuse(struct finder *finder)
{
	uint64_t counts[2] = { 0 };
	hs_vector_for_each(misuse, &finder->overview->report->misuses.list)
		counts[misuse->kind == HS_MISUSE_FAILED] += misuse->count;
	if (counts[0])
		add(finder, HS_FINDING_MISUSE,
		    "%s freed a block twice, or with the wrong function.",
		    HS_COUNTED(counts[0], "call"));
	if (counts[1])
		add(finder, HS_FINDING_MISUSE, "%s to allocate failed.",
		    HS_COUNTED(counts[1], "call"));
}

/* Where free space explains RSS, that finding says more than that it grows. */
static void find_growth(struct finder *finder, bool is_rss_explained)
{
	static const char *const places[] = { "", " in a pool", " in mappings" };
	const struct hs_overview *overview = finder->overview;
	const uint64_t least = HS_MAX(overview->report->heap.total.peak_bytes / LEAST_GROWN_DIVISOR,
	                              LEAST_GROWN_BYTES);
	size_t count = 0;
	hs_vector_for_each(site, &overview->growing) {
		const uint64_t until_us =
			site->freed_us ? site->freed_us : finder->input->end.time_us;
		const double bytes =
			site->bytes_per_second * (double)(until_us - site->since_us) / 1e6;
		if (site->trend != HS_TREND_STEADY || bytes < (double)least ||
		    (site->kind == HS_GROWTH_RSS && is_rss_explained) || count++ >= MOST_GROWING)
			continue;
		const struct hs_short_text rate = hs_rate_text(site->bytes_per_second);
		if (site->kind == HS_GROWTH_RSS) {
			add(finder, HS_FINDING_GROWTH,
			    "RSS grows steadily, by %s more than any block or mapping explains.",
			    rate.text + 1);
			continue;
		}
		hs_auto_free char *name = name_of(finder, &site->shares);
		add(finder, HS_FINDING_GROWTH, "%s grows steadily%s, by %s, %s %s.", name,
		    places[site->kind], rate.text + 1,
		    site->freed_us ? "until the shutdown frees it after" : "and has reached",
		    site->freed_us ? HS_DURATION(site->freed_us) : HS_SIZE(site->live.bytes));
	}
}

static void find_lost(struct finder *finder)
{
	const struct hs_leaks *leaks = &finder->overview->leaks;
	const hs_shares *heaviest = NULL;
	uint64_t most = 0;
	if (leaks->sites.count && leaks->sites.items->reach < HS_POSSIBLY_LOST) {
		heaviest = &leaks->sites.items->shares;
		most = leaks->sites.items->weight.bytes + leaks->sites.items->held.bytes;
	}
	for (size_t kind = 0; kind < HS_RANGE_KINDS; kind++) {
		const struct hs_range_leaks *ranges = &leaks->ranges[kind];
		if (ranges->total.bytes > ranges->held.bytes &&
		    ranges->sites.items->weight.bytes > most) {
			heaviest = &ranges->sites.items->shares;
			most = ranges->sites.items->weight.bytes;
		}
	}
	if (!heaviest)
		return;
	hs_auto_free char *name = name_of(finder, heaviest);
	const uint64_t lost = hs_leaks_lost_bytes(leaks);
	add(finder, HS_FINDING_LOST, "%s %s lost, %s of it from %s.", HS_SIZE(lost),
	    leaks->is_partial ? "may be" : "is", HS_PERCENT(HS_MIN(most, lost), lost), name);
}

static uint64_t free_bytes_of(const struct hs_map *map)
{
	return map->rss.part_bytes[HS_RSS_PINNED] + map->rss.part_bytes[HS_RSS_UNRETURNED];
}

/*
 * Free space that a program leaves as it ends is no problem. It is one if it lasts, or is more than
 * the heap ever held.
 */
static const struct hs_drawn_map *worst_map(const struct finder *finder)
{
	const struct hs_drawn_map *worst = NULL, *maps = finder->overview->maps.items;
	const size_t count = finder->overview->maps.count;
	const uint64_t end_us = finder->input->end.time_us;
	uint64_t lasting_us = 0;
	for (size_t i = 0; i < count; i++) {
		const uint64_t bytes = free_bytes_of(&maps[i].map);
		if (bytes < HS_MAX(maps[i].map.rss.rss_bytes / 2, LEAST_FREE_BYTES))
			continue;
		lasting_us +=
			(i + 1 < count ? maps[i + 1].map.at.time_us : end_us) - maps[i].changed_us;
		worst = worst && free_bytes_of(&worst->map) > bytes ? worst : &maps[i];
	}
	return worst && (lasting_us > end_us / 4 ||
	                 free_bytes_of(&worst->map) / 2 > finder->input->totals.heap.peak_bytes)
	               ? worst
	               : NULL;
}

static void find_free_space(struct finder *finder)
{
	const struct hs_drawn_map *worst = worst_map(finder);
	if (!worst)
		return;
	const struct hs_map *map = &worst->map;
	const bool is_pinned =
		map->pinning.count && map->rss.part_bytes[HS_RSS_PINNED] > free_bytes_of(map) / 2;
	hs_auto_free char *name = is_pinned ? name_of(finder, &map->pinning.items->shares) : NULL;
	hs_auto_free char *remedy =
		is_pinned ? hs_format(" Blocks from %s pin the most.", name)
		: map->advice.count
			? hs_format(" %s would save about %s.", map->advice.items->setting,
	                            HS_SIZE(map->advice.items->saved_bytes))
			: hs_strdup("");
	add(finder, HS_FINDING_RSS,
	    "RSS is %s while %s is live: the allocator holds %s of free space.%s",
	    HS_SIZE(map->rss.rss_bytes), HS_SIZE(map->live_bytes), HS_SIZE(free_bytes_of(map)),
	    remedy);
	finder->findings.items[finder->findings.count - 1].map =
		(size_t)(worst - finder->overview->maps.items);
}

static void say_no_problem(struct finder *finder)
{
	const struct hs_overview *overview = finder->overview;
	add(finder, HS_FINDING_NO_PROBLEM, "No problem was found: %s, and %s.",
	    hs_growth_can_tell(&overview->growth) ? "nothing of any size grows steadily"
	                                          : "the run is too short to tell growth",
	    overview->has_leaks ? "nothing is lost"
	                        : "without a snapshot leaks were not looked for");
}

/* The name of the row with the most, or NULL. The caller frees it. */
static char *name_top(const struct finder *finder, enum hs_metric metric, uint64_t *value)
{
	hs_auto_ranking struct hs_ranking ranking =
		hs_rank(&finder->overview->report->heap.list, finder->input->stacks, metric, false);
	if (!ranking.rows.count)
		return NULL;
	hs_shares shares = hs_row_shares(ranking.rows.items, metric);
	char *name = name_of(finder, &shares);
	hs_vector_free(&shares);
	*value = hs_figures_value(&ranking.rows.items->figures, metric);
	return name;
}

static void find_facts(struct finder *finder)
{
	const struct hs_sites *heap = &finder->overview->report->heap;
	const struct hs_inherited_totals *inherited = &finder->input->totals.inherited;
	if (inherited->at_fork.blocks)
		add(finder, HS_FINDING_INHERITED,
		    "The process inherited %s at its fork, and still holds %s of that. The figures "
		    "here "
		    "are of its own blocks.",
		    HS_SIZE(inherited->at_fork.bytes), HS_SIZE(inherited->live.bytes));

	uint64_t value = 0;
	hs_auto_free char *holder = name_top(finder, HS_METRIC_PEAK, &value);
	if (holder)
		add(finder, HS_FINDING_PEAK,
		    "At the peak, after %s, %s is live, and %s of it is from %s.",
		    HS_DURATION(heap->peak.time_us), HS_SIZE(heap->total.peak_bytes),
		    HS_PERCENT(value, heap->total.peak_bytes), holder);

	const uint64_t temporary = heap->total.temporary;
	if (finder->input->process->sample_bytes ||
	    temporary < HS_MAX(heap->total.allocations / 10, LEAST_TEMPORARY))
		return;
	hs_auto_free char *churner = name_top(finder, HS_METRIC_TEMPORARY, &value);
	add(finder, HS_FINDING_CHURN,
	    "%s of the %s are freed at once, and %s of those are from %s.",
	    HS_PERCENT(temporary, heap->total.allocations),
	    HS_COUNTED(heap->total.allocations, "allocation"), HS_PERCENT(value, temporary),
	    churner);
}

hs_findings hs_findings_of(const struct hs_input *input, const struct hs_overview *overview)
{
	struct finder finder = { input, .overview = overview };
	find_misuse(&finder);
	find_growth(&finder, worst_map(&finder));
	find_lost(&finder);
	find_free_space(&finder);
	if (!finder.findings.count)
		say_no_problem(&finder);
	find_facts(&finder);
	return finder.findings;
}

void hs_findings_free(hs_findings *findings)
{
	hs_vector_for_each(finding, findings)
		free(finding->text);
	hs_vector_free(findings);
}

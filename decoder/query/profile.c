#include "decoder/query/profile.h"

#include "decoder/analysis/map/map.h"

static void add_resident(struct hs_profile *profile, uint32_t stack, uint64_t bytes)
{
	if (bytes)
		hs_profile_add(profile, stack, (struct hs_figures){ .rss_bytes = bytes });
}

/* For the parts of RSS that no stack has allocated. */
static void add_labelled(struct hs_profile *profile, const char *label, uint64_t bytes)
{
	hs_auto_free char *name = hs_format("[%s]", label);
	const uint32_t location =
		hs_location_of_frames(profile->stacks, &(struct hs_frame){ .function = name }, 1);
	add_resident(profile, hs_stack_child(profile->stacks, HS_STACK_WHOLE, location), bytes);
}

static void add_resident_blocks(struct hs_profile *profile, struct hs_input *input,
                                const struct hs_map *map)
{
	HS_VECTOR(uint64_t) bytes_by_stack = { 0 };
	const struct hs_live_block *block;
	for (size_t at = 0; (block = hs_replay_next_block(input->replay, &at));) {
		if (!block->size || !hs_filter_keeps(&input->filter, block->stack, block->thread))
			continue;
		const uint64_t resident = hs_areas_cover(&map->resident, block->address,
		                                         block->address + block->size);
		*hs_vector_at_grown(&bytes_by_stack, block->stack) +=
			hs_share_of(hs_replay_weight(input->replay, block).bytes,
		                    (double)resident / (double)block->size);
	}
	hs_vector_for_each(area, &map->areas) {
		if (area->kind == HS_AREA_MAPPING &&
		    !hs_filter_rules_choose_threads(input->filter.rules) &&
		    hs_filter_keeps_stack(&input->filter, area->id))
			*hs_vector_at_grown(&bytes_by_stack, area->id) += area->resident_bytes;
	}
	for (uint32_t stack = 0; stack < bytes_by_stack.count; stack++)
		add_resident(profile, stack, bytes_by_stack.items[stack]);
	hs_vector_free(&bytes_by_stack);
}

/* Plays on to the highest sample of RSS, or to the end of a range that lacks it, and divides that.
 */
static struct hs_profile divide_rss(struct hs_input *input, const struct hs_space *space)
{
	struct hs_profile profile = { .stacks = input->stacks };
	const struct hs_instant peak = input->totals.peak_rss;
	const bool has_peak =
		peak.event > HS_MAX(input->from.event, input->replay->dropped.last.event) &&
		peak.event <= input->to.event;
	hs_replay_run_to_event(input->replay, has_peak ? peak.event : hs_input_stop(input).event);

	hs_auto_map struct hs_map map = hs_map_take(space, NULL);
	add_resident_blocks(&profile, input, &map);
	if (hs_filter_is_active(&input->filter))
		return profile;
	for (size_t part = 0; part < HS_RSS_PARTS; part++) {
		if (part != HS_RSS_LIVE && part != HS_RSS_MAPPINGS)
			add_labelled(&profile, hs_rss_part_names[part].label,
			             map.rss.part_bytes[part]);
	}
	const uint64_t whole = has_peak && !input->from.event && input->to.event >= input->end.event
	                               ? input->totals.peak_rss_bytes
	                               : map.rss.rss_bytes;
	add_labelled(&profile, "not accounted for", whole - HS_MIN(whole, profile.total.rss_bytes));
	return profile;
}

static void add_lost(struct hs_profile *profile, const hs_shares *shares)
{
	hs_vector_for_each(share, shares)
		hs_profile_add(profile, share->stack,
		               (struct hs_figures){ .lost_bytes = share->value });
}

/* A lost structure is charged to the stack of its head. */
static bool add_leaks(struct hs_profile *profile, struct hs_input *input, struct hs_error *err)
{
	hs_auto_leaks struct hs_leaks leaks = { 0 };
	if (!hs_input_leaks(input, &leaks, NULL, NULL, err))
		return false;
	hs_vector_for_each(site, &leaks.sites) {
		if (site->reach == HS_DEFINITELY_LOST)
			add_lost(profile, &site->shares);
	}
	hs_vector_for_each(site, &leaks.ranges[HS_RANGE_LOST_MAPPING].sites)
		add_lost(profile, &site->shares);
	if (leaks.ranges[HS_RANGE_UNJOINED_THREAD].held.bytes == 0) {
		hs_vector_for_each(site, &leaks.ranges[HS_RANGE_UNJOINED_THREAD].sites)
			add_lost(profile, &site->shares);
	}
	profile->total.lost_bytes = hs_leaks_lost_bytes(&leaks);
	return true;
}

void hs_input_listen_for_profile(struct hs_input *input, struct hs_profile_sites *sites)
{
	for (size_t i = 0; i < HS_COUNT_OF(sites->kinds); i++)
		hs_input_listen(input, hs_sites_listener(&sites->kinds[i]));
}

static bool take_profile(struct hs_input *input, struct hs_profile *profile, struct hs_error *err)
{
	const enum hs_metric by = input->query->options->by;
	hs_auto_profile_sites struct hs_profile_sites sites = hs_profile_sites_new();
	for (size_t i = 0; i < HS_COUNT_OF(sites.kinds); i++)
		hs_input_listen_to_range(input, hs_sites_listener(&sites.kinds[i]));

	hs_auto_profile struct hs_profile resident = { .stacks = input->stacks };
	if (input->space)
		resident = divide_rss(input, input->space);
	hs_input_play(input);
	if (by == HS_METRIC_RSS && !input->space)
		add_labelled(&resident, "all the processes", input->replay->totals.peak_rss_bytes);

	*profile = hs_profile_take(&sites, input->replay, &input->filter, HS_PROFILE_OF_RUN);
	hs_vector_for_each(site, &resident.sites)
		hs_profile_add(profile, site->stack, site->figures);
	profile->lacks[HS_METRIC_RSS] = by != HS_METRIC_RSS || !input->totals.peak_rss_bytes;
	profile->lacks[HS_METRIC_LOST] = by != HS_METRIC_LOST;
	if (by == HS_METRIC_LOST && !add_leaks(profile, input, err))
		return false;
	if (by >= HS_METRIC_LOST)
		hs_site_list_merge(&profile->sites, input->stacks);
	return true;
}

const struct hs_profile *hs_input_profile(struct hs_input *input, struct hs_error *err)
{
	const enum hs_metric by = input->query->options->by;
	struct hs_profile *profile = &input->saved.profile;
	if (input->replay && !take_profile(input, profile, err))
		return NULL;
	if (by < HS_HEAP_METRICS || !profile->lacks[by])
		return profile;

	if (!input->replay)
		hs_fail(err,
		        "'%s' has no figures for --by %s\nSave the report again with that flag.",
		        input->path, hs_metric_names[by]);
	else
		hs_fail(err, "'%s' has no figures for --by %s\n%s", input->path,
		        hs_metric_names[by],
		        by == HS_METRIC_MAPPED ? "Record again without --no-mmap."
		                               : "The tracer could not read /proc.");
	return NULL;
}

const struct hs_profile *hs_input_baseline_profile(struct hs_input *input, struct hs_error *err)
{
	const struct hs_profile *profile = hs_input_profile(input->baseline, err);
	const struct hs_replay *replay = input->baseline->replay;
	if (replay && hs_replay_changed_module(replay, &(size_t){ 0 }))
		hs_warn(&input->query->warner, "stacks without names will not match\n"
		                               "To keep a baseline's names through a rebuild, pack "
		                               "it first, or save 'heapscribe report --json'.");
	return profile;
}

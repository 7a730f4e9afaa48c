#include "decoder/profile/profile.h"

static struct hs_sites finished_copy(const struct hs_sites *sites, const struct hs_replay *replay,
                                     struct hs_filter *filter, enum hs_profile_span span)
{
	struct hs_sites copy = { sites->kind, sites->uses_own_peak, .own_peak = sites->own_peak };
	hs_vector_for_each(site, &sites->list)
		hs_vector_push(&copy.list, *site);
	for (size_t i = 0; span == HS_PROFILE_OF_RUN && i < sites->left_by_index.count; i++)
		hs_vector_push(&copy.left_by_index, sites->left_by_index.items[i]);
	hs_sites_finish(&copy, replay, filter);
	return copy;
}

struct hs_profile hs_profile_take(const struct hs_profile_sites *sites,
                                  const struct hs_replay *replay, struct hs_filter *filter,
                                  enum hs_profile_span span)
{
	const struct hs_sites heap = finished_copy(sites->kinds, replay, filter, span);
	const bool is_sampled = replay->process->sample_bytes != 0;
	struct hs_profile profile = {
		replay->path,
		replay->stacks,
		heap.total,
		heap.list,
		is_sampled,
		{ [HS_METRIC_TEMPORARY] = is_sampled,
		  [HS_METRIC_MAPPED] = !replay->process->records_mappings,
		  [HS_METRIC_LOST] = true,
		  [HS_METRIC_RSS] = true },
	};
	for (size_t i = 1; i < HS_COUNT_OF(sites->kinds); i++) {
		hs_auto_sites struct hs_sites mappings =
			finished_copy(&sites->kinds[i], replay, filter, span);
		hs_vector_for_each(site, &mappings.list) {
			const uint64_t bytes = span == HS_PROFILE_OF_RUN ? site->figures.peak_bytes
			                                                 : site->figures.live_bytes;
			if (bytes)
				hs_profile_add(&profile, site->stack,
				               (struct hs_figures){ .mapped_bytes = bytes });
		}
	}
	return profile;
}

void hs_profile_add(struct hs_profile *profile, uint32_t stack, struct hs_figures figures)
{
	hs_vector_push(&profile->sites, { stack, .figures = figures });
	hs_figures_add(&profile->total, &figures);
}

void hs_profile_sites_free(struct hs_profile_sites *sites)
{
	for (size_t i = 0; i < HS_COUNT_OF(sites->kinds); i++)
		hs_sites_free(&sites->kinds[i]);
}

void hs_profile_free(struct hs_profile *profile)
{
	hs_vector_free(&profile->sites);
}

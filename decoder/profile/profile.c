#include "decoder/profile/profile.h"

struct hs_profile hs_profile_take(const struct hs_sites *sites, const struct hs_replay *replay,
                                  struct hs_filter *filter)
{
	struct hs_sites copy = { sites->kind, sites->uses_own_peak, .own_peak = sites->own_peak };
	hs_vector_for_each(site, &sites->list)
		hs_vector_push(&copy.list, *site);
	hs_sites_finish(&copy, replay, filter);
	return (struct hs_profile){ replay->path, replay->stacks, copy.total, copy.list,
		                    replay->process->sample_bytes != 0 };
}

void hs_profile_free(struct hs_profile *profile)
{
	hs_vector_free(&profile->sites);
}

/* decoder/profile/profile.h: a heap's finished sites, whether from a trace or from a saved report.
 */
#pragma once

#include "decoder/profile/sites.h"

/* All zeroes is empty. */
struct hs_profile {
	const char *path;         /* Borrowed. */
	struct hs_stacks *stacks; /* Likewise. */
	struct hs_figures total;
	hs_site_list sites;
	bool is_sampled;
};

/* Of the sites as they stand now. They are not finished, and may go on listening. */
struct hs_profile hs_profile_take(const struct hs_sites *sites, const struct hs_replay *replay,
                                  struct hs_filter *filter);
void hs_profile_free(struct hs_profile *profile);

#define hs_auto_profile __attribute__((cleanup(hs_profile_free)))

/* decoder/profile/profile.h: finished sites, whether from a trace or from a saved report. */
#pragma once

#include "decoder/profile/sites.h"

/* All zeroes is empty. */
struct hs_profile {
	const char *path;         /* Borrowed. */
	struct hs_stacks *stacks; /* Likewise. */
	struct hs_figures total;
	hs_site_list sites;
	bool is_sampled;
	bool lacks[HS_METRIC_COUNT]; /* It was not recorded, or not worked out. */
};

/* What listens for a profile. It must not move. */
struct hs_profile_sites {
	struct hs_sites kinds[3];
};

static inline struct hs_profile_sites hs_profile_sites_new(void)
{
	return (struct hs_profile_sites){ { { HS_SITES_HEAP, .uses_own_peak = true },
		                            { .kind = HS_SITES_ANONYMOUS_MAPPINGS },
		                            { .kind = HS_SITES_FILE_MAPPINGS } } };
}

void hs_profile_sites_free(struct hs_profile_sites *sites);

enum hs_profile_span {
	HS_PROFILE_OF_RUN,    /* Each kind of mapping counts as at its peak. */
	HS_PROFILE_OF_MOMENT, /* Mappings count as they are, and ended processes hold nothing. */
};

/* Of the sites as they stand now. They may go on listening. */
struct hs_profile hs_profile_take(const struct hs_profile_sites *sites,
                                  const struct hs_replay *replay, struct hs_filter *filter,
                                  enum hs_profile_span span);

/* Adds a site that has only these figures. Call hs_site_list_merge() after the last. */
void hs_profile_add(struct hs_profile *profile, uint32_t stack, struct hs_figures figures);

void hs_profile_free(struct hs_profile *profile);

#define hs_auto_profile __attribute__((cleanup(hs_profile_free)))
#define hs_auto_profile_sites __attribute__((cleanup(hs_profile_sites_free)))

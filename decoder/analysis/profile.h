/*
 * decoder/analysis/profile.h: a heap's sites as one side of a comparison, whether they come from a
 * trace or from a saved `report --json`.
 */
#pragma once

#include "decoder/analysis/sites.h"

struct hs_profile_site {
	struct hs_figures figures;
	uint32_t stack; /* In a saved report: where its frames start in `frame_ids`. */
	struct hs_frame_cursor start;
};

/* All zeroes is empty. */
struct hs_profile {
	const char *path; /* Borrowed. */
	struct hs_figures total;
	HS_VECTOR(struct hs_profile_site) sites;
	bool is_sampled;

	/* Borrowed. A saved report uses the other side's, for wrappers and short names only. */
	struct hs_names *names;

	bool is_saved;
	struct {
		bool is_complete;
		bool lacks_sites; /* It was written with --top. */
		bool is_partial;  /* Or with --from, --to or --at. */
		struct hs_string_pool strings;
		HS_VECTOR(struct hs_frame) frames;
		HS_VECTOR(uint32_t) frame_ids; /* Each plus one. A 0 ends a stack. */
	} saved;
};

/* Of the sites as they stand now. They are not finished, and may go on listening. */
void hs_profile_take(struct hs_profile *profile, const struct hs_sites *sites,
                     struct hs_filter *filter);

/* Is it a regular file that begins as JSON does? */
bool hs_is_saved_report(const char *path);

/* Applies the filter's wrappers and suppressions. Free the profile even if this fails. */
bool hs_profile_load(struct hs_profile *profile, const char *path, struct hs_filter *filter,
                     struct hs_error *err);

/* As hs_frame_next(), from a site's `start`. */
bool hs_profile_next_frame(const struct hs_profile *profile, struct hs_frame_cursor *cursor,
                           struct hs_frame *frame);

void hs_profile_free(struct hs_profile *profile);

#define hs_auto_profile __attribute__((cleanup(hs_profile_free)))

/*
 * decoder/profile/diff.h: the sites of two profiles, matched by name.
 *
 * A site is known by the functions on its stack, which outlast a rebuild, shifted lines and address
 * randomisation. Where several sites have the same functions, they are paired by being at the very
 * same place, then by having the same figures, then by their order in the source. If the two sides
 * have different numbers of them left, no pairing would be safe, and they are added up.
 */
#pragma once

#include "decoder/profile/profile.h"
#include "decoder/stacks/group.h"

enum hs_side {
	HS_OLD,
	HS_NEW,
	HS_SIDES,
};

struct hs_change {
	struct hs_figures figures[HS_SIDES];
	/* Of those added up, the one that allocated most. NULL if that side has none. */
	const struct hs_site *site[HS_SIDES];
	bool is_ambiguous;                 /* It adds up sites that differ in their lines. */
	HS_VECTOR(struct hs_change) parts; /* Of a row that hs_diff_group() has made. */
};

struct hs_diff {
	const struct hs_profile *profile[HS_SIDES]; /* They must outlive it. */
	HS_VECTOR(struct hs_change) changes;        /* Each site is in one, changed or not. */
};

struct hs_diff hs_diff_match(const struct hs_profile *old, const struct hs_profile *new);
/* Adds the changes up into the rows of stacks/group.h, so that they are judged together. */
void hs_diff_group(struct hs_diff *diff);
/* The row of each change, by function or by line. The caller frees the array. */
uint64_t *hs_diff_row_keys(const struct hs_diff *diff, enum hs_grouping grouping);
void hs_diff_free(struct hs_diff *diff);

/* The stacks that changed as their row did, by how much. The caller frees the vector. */
hs_shares hs_change_shares(const struct hs_diff *diff, const struct hs_change *change,
                           enum hs_metric metric);

enum hs_diff_order {
	HS_LARGEST_CHANGE_FIRST, /* Up or down. */
	HS_LARGEST_RISE_FIRST,
};

void hs_diff_sort(struct hs_diff *diff, enum hs_metric metric, enum hs_diff_order order);

/* New minus old. */
int64_t hs_change_in(const struct hs_figures figures[HS_SIDES], enum hs_metric metric);
/* Of that difference, where a side is sampled; otherwise 0. */
uint64_t hs_change_margin(const struct hs_figures figures[HS_SIDES], enum hs_metric metric);

/* Whose stack to show: the new one's, unless the site is gone. */
static inline enum hs_side hs_change_side(const struct hs_change *change)
{
	return change->site[HS_NEW] ? HS_NEW : HS_OLD;
}

static inline bool hs_diff_knows(const struct hs_diff *diff, enum hs_metric metric)
{
	return !diff->profile[HS_OLD]->lacks[metric] && !diff->profile[HS_NEW]->lacks[metric];
}

#define hs_auto_diff __attribute__((cleanup(hs_diff_free)))

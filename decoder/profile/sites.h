/*
 * decoder/profile/sites.h: the figures of each allocating stack, in one pass.
 *
 *	hs_auto_sites struct hs_sites sites = { .kind = HS_SITES_HEAP };
 *	hs_replay_listen(replay, hs_sites_listener(&sites));
 *	hs_replay_run(replay);
 *	hs_sites_finish(&sites, replay, &filter);
 */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/profile/figures.h"
#include "decoder/replay/sampling.h"

enum hs_sites_kind {
	HS_SITES_HEAP,
	HS_SITES_POOLS,
	/* For mappings only bytes are exact: a partial unmap leaves the blocks as they were. */
	HS_SITES_ANONYMOUS_MAPPINGS,
	HS_SITES_FILE_MAPPINGS,
	HS_SITES_INHERITED, /* Hears nothing: see hs_sites_add_inherited(). */
	HS_SITES_PROCESSES, /* The heap of a merged replay, with a member in place of each stack. */
};

struct hs_site {
	uint32_t stack;
	uint64_t saved_for_peak; /* The event of the peak that `figures.peak_bytes` is for. */
	struct hs_figures figures;
};

typedef HS_VECTOR(struct hs_site) hs_site_list;

struct hs_left {
	struct hs_weight weight;
	struct hs_variance variance;
};

/* Set the first two members, and leave the rest zero. It must not move while it listens. */
struct hs_sites {
	enum hs_sites_kind kind;
	/*
	 * For the heap: take the peak of the blocks heard of, not the process's. Others always do.
	 */
	bool uses_own_peak;

	hs_site_list list;
	uint64_t held_bytes;
	uint64_t own_peak_bytes;
	struct hs_instant own_peak;

	/* What processes held as they ended. At the end of a merged replay it counts as live. */
	HS_VECTOR(struct hs_left) left_by_index;

	/* Set by hs_sites_finish(). */
	struct hs_figures total;
	struct hs_instant peak;

	HS_VECTOR(uint32_t) index_by_stack; /* Plus one. */
};

struct hs_listener hs_sites_listener(struct hs_sites *sites);

/* Adds what a forked child still holds of its parent's blocks. Only the live figures mean much. */
void hs_sites_add_inherited(struct hs_sites *sites, const struct hs_replay *replay,
                            struct hs_filter *filter);

/*
 * Ends the listening: settles the values at the peak, applies the suppressions (to the heap and
 * pools), merges stacks that differ only in wrappers, and adds up the total.
 */
void hs_sites_finish(struct hs_sites *sites, const struct hs_replay *replay,
                     struct hs_filter *filter);

/* The part of that which needs no replay. Returns the total. */
struct hs_figures hs_site_list_finish(hs_site_list *list, struct hs_filter *filter,
                                      bool suppresses);

/* Makes one site of the stacks that differ only in their wrappers, or not at all. */
void hs_site_list_merge(hs_site_list *list, struct hs_stacks *stacks);

/* Of a finished list. The greatest comes first, and the order is the same on every run. */
int hs_site_compare(const struct hs_site *a, const struct hs_site *b, enum hs_metric metric);
void hs_sites_sort(hs_site_list *list, enum hs_metric metric);

void hs_sites_free(struct hs_sites *sites);

#define hs_auto_sites __attribute__((cleanup(hs_sites_free)))

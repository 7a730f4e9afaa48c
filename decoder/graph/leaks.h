/* decoder/graph/leaks.h: a graph's blocks by how they can be reached, and in the rows of
 * stacks/group.h. */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/graph/graph.h"
#include "decoder/stacks/group.h"

struct hs_leak_part {
	uint32_t stack; /* Any of its shares'. */
	hs_shares shares;
	struct hs_weight weight;
};

struct hs_leak_site {
	enum hs_reach reach;
	uint32_t stack;
	hs_shares shares; /* With what hangs from each. */
	struct hs_weight weight;
	uint64_t example; /* The address of its largest block. */

	/*
	 * Of a definitely lost site: the indirectly lost blocks that hang from it, heaviest first.
	 */
	struct hs_weight held;
	HS_VECTOR(struct hs_leak_part) parts;
};

/* Threads or mappings, each counted as a block. */
struct hs_range_leaks {
	struct hs_weight total;
	struct hs_weight held; /* The part of that whose handles the program still has. */
	HS_VECTOR(struct hs_leak_part) sites; /* The heaviest first. */
};

struct hs_leaks {
	struct hs_weight totals[HS_REACH_COUNT];
	/* These two are in none of the totals. */
	struct hs_weight suppressed;
	struct hs_weight inherited; /* Lost before a fork, and counted with another trace. */
	bool has_headless;          /* Some indirectly lost blocks hang from one of those. */
	bool lacks_exit;            /* A snapshot was not taken at exit. */
	bool is_partial;            /* A snapshot is, so none of this is proved. */

	/* By reach, and then the heaviest first, with what it holds. */
	HS_VECTOR(struct hs_leak_site) sites;
	struct hs_range_leaks ranges[HS_RANGE_KINDS];

	const hs_suppressions *suppressions;
	HS_VECTOR(struct hs_weight) weight_by_suppression;
};

/*
 * A lost structure passes the filters, or does not, by its head. As in those tools, a rule of
 * LeakSanitizer's also takes all that a block points to, and one of valgrind's only the block.
 */
struct hs_leaks hs_leaks_find(struct hs_graph *graph, struct hs_filter *filter);

/* The same for the sum of several graphs, which share a store. Finishing frees the finder. */
struct hs_leak_finder *hs_leak_finder_new(struct hs_filter_rules *rules);
void hs_leak_finder_add(struct hs_leak_finder *finder, struct hs_graph *graph,
                        struct hs_filter *filter);
uint64_t hs_leak_finder_lost_bytes(const struct hs_leak_finder *finder);
struct hs_leaks hs_leak_finder_finish(struct hs_leak_finder *finder);

void hs_leaks_free(struct hs_leaks *leaks);

/* Definitely and indirectly lost: what is proved unreachable. */
static inline struct hs_weight hs_leaks_lost(const struct hs_leaks *leaks)
{
	struct hs_weight lost = leaks->totals[HS_DEFINITELY_LOST];
	hs_weight_add(&lost, leaks->totals[HS_INDIRECTLY_LOST]);
	return lost;
}

/* With the threads and mappings that the program can no longer name. */
static inline uint64_t hs_leaks_lost_bytes(const struct hs_leaks *leaks)
{
	uint64_t bytes = hs_leaks_lost(leaks).bytes;
	for (size_t kind = 0; kind < HS_RANGE_KINDS; kind++)
		bytes += leaks->ranges[kind].total.bytes - leaks->ranges[kind].held.bytes;
	return bytes;
}

/* "definitely_lost" and so on, as in JSON. */
const char *hs_reach_key(enum hs_reach reach);
/* "definitely lost" and so on. */
const char *hs_reach_text(enum hs_reach reach);

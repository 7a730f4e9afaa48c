/* decoder/graph/leaks.h: a graph's blocks by how they can be reached, and by allocating stack. */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/graph/graph.h"

struct hs_leak_part {
	uint32_t stack;
	struct hs_weight weight;
};

struct hs_leak_site {
	enum hs_reach reach;
	uint32_t stack;
	struct hs_weight weight;
	uint64_t example; /* The address of its largest block. */

	/*
	 * Of a definitely lost site: the indirectly lost blocks that hang from it, heaviest first.
	 */
	struct hs_weight held;
	HS_VECTOR(struct hs_leak_part) parts;
};

struct hs_leaks {
	struct hs_weight totals[HS_REACH_COUNT];
	struct hs_weight suppressed; /* In none of the totals. */
	/* By reach, and then the heaviest first, with what it holds. */
	HS_VECTOR(struct hs_leak_site) sites;
};

/*
 * A lost structure passes the filters, or does not, by its head. A suppression that matches the
 * head takes all that hangs from it too.
 */
struct hs_leaks hs_leaks_find(struct hs_graph *graph, struct hs_filter *filter);
void hs_leaks_free(struct hs_leaks *leaks);

/* Definitely and indirectly lost: what is proved unreachable. */
static inline struct hs_weight hs_leaks_lost(const struct hs_leaks *leaks)
{
	struct hs_weight lost = leaks->totals[HS_DEFINITELY_LOST];
	hs_weight_add(&lost, leaks->totals[HS_INDIRECTLY_LOST]);
	return lost;
}

/* "definitely_lost" and so on, as in JSON. */
const char *hs_reach_key(enum hs_reach reach);
/* "definitely lost" and so on. */
const char *hs_reach_text(enum hs_reach reach);

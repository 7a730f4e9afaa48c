/* decoder/graph/ranges.h: finds the leaks that are no blocks: threads, and the program's mappings.
 */
#pragma once

#include "decoder/graph/owners.h"

struct hs_range_candidate {
	struct hs_leaked_range range;
	uint64_t end;
	uint64_t handle; /* Of a thread, which only this holds. 0 for a mapping. */
};

typedef HS_VECTOR(struct hs_range_candidate) hs_range_candidates;

hs_range_candidates hs_ranges_gather(const struct hs_replay *replay,
                                     const struct hs_owners *owners);

/* Of a word that may be in use. */
void hs_ranges_hear(hs_range_candidates *candidates, uint64_t location, uint64_t value);

/* Frees the candidates. */
hs_leaked_ranges hs_ranges_finish(hs_range_candidates *candidates);

/* decoder/analysis/map/space.h: listens for what a map is taken from. */
#pragma once

#include "decoder/replay/replay.h"

/* Follows the areas and their resident pages. It costs a few nanoseconds for each allocation. */
struct hs_space;

/* Call before the first event. It hears of every block, whatever the filter. */
struct hs_space *hs_space_listen(struct hs_replay *replay);
/* Once the replay has dropped its listeners, or will play no more. Takes NULL too. */
void hs_space_free(struct hs_space *space);

static inline void hs_cleanup_space(struct hs_space **space)
{
	hs_space_free(*space);
}

#define hs_auto_space __attribute__((cleanup(hs_cleanup_space)))

/* From an earlier pass: a new block or mapping that is larger cannot have been written to. */
void hs_space_limit_rss(struct hs_space *space, uint64_t most_bytes);

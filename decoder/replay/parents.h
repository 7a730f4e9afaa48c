/*
 * decoder/replay/parents.h: for reading the traces of a run one by one. The latest parents stay
 * open where they last forked, so that each child need not play all its ancestors again.
 */
#pragma once

#include "decoder/replay/replay.h"

enum {
	HS_PARENTS_KEPT = 8
};

/* All zeroes is empty. */
struct hs_parents {
	struct hs_parent {
		struct hs_replay *replay;
		uint64_t stamp; /* It has played the events below this. */
	} latest_first[HS_PARENTS_KEPT];
	struct hs_packing inheritance;
};

/*
 * The child must have been played before the next call. Where this cannot help, the child reads its
 * ancestors itself.
 */
void hs_parents_hand_down(struct hs_parents *parents, struct hs_replay *child);

void hs_parents_free(struct hs_parents *parents);

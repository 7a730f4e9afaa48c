/* decoder/base/suggestion.h: the word that was probably meant. */
#pragma once

#include "common/base.h"

/* Set `typed`, and leave the rest zero. */
struct hs_suggestion {
	const char *typed;
	const char *best; /* NULL while no candidate is close. */
	size_t distance;
};

void hs_suggestion_consider(struct hs_suggestion *suggestion, const char *candidate);

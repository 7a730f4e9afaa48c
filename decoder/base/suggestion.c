#include "decoder/base/suggestion.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
	LONGEST_WORD = 40
};

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours count one each. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			size_t least = HS_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			least = HS_MIN(least,
			               cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = HS_MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	}
	return cost[a_length][b_length];
}

void hs_suggestion_consider(struct hs_suggestion *suggestion, const char *candidate)
{
	size_t typed_length = strlen(suggestion->typed);
	size_t length = strlen(candidate);
	if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
		return;

	size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
	bool is_prefix =
		typed_length > 1 && strncasecmp(candidate, suggestion->typed, typed_length) == 0;
	bool is_close = is_prefix || distance <= (typed_length + 1) / 3;
	if (is_close && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

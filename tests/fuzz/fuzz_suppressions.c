/* Any bytes as a file of suppressions. What they match is checked against a naive matcher. */
#include <string.h>

#include "decoder/analysis/suppressions.h"
#include "tests/fuzz/fuzz.h"

enum {
	MOST_CHECKED_PATTERNS = 8,
	MOST_CHECKED_BYTES = 64
};

/* reached[i] says that the pattern so far can end before text[i]. */
static bool matches_naively(const char *pattern, const char *text)
{
	const size_t length = strlen(text);
	bool reached[MOST_CHECKED_BYTES + 1];
	for (size_t i = 0; i <= length; i++)
		reached[i] = i == 0 || *pattern != '^';

	for (pattern += *pattern == '^'; *pattern; pattern++) {
		if (strcmp(pattern, "$") == 0)
			return reached[length];
		if (*pattern == '*') {
			for (size_t i = 1; i <= length; i++)
				reached[i] |= reached[i - 1];
			continue;
		}
		for (size_t i = length; i > 0; i--)
			reached[i] = reached[i - 1] && text[i - 1] == *pattern;
		reached[0] = false;
	}
	return memchr(reached, true, length + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct hs_error err;
	hs_suppressions list = { 0 };
	if (!hs_suppressions_parse(&list, "fuzz.supp", (const char *)data, size, &err))
		FUZZ_CHECK(strstr(err.message, "fuzz.supp"));

	size_t last_line = 0;
	hs_vector_for_each(suppression, &list) {
		FUZZ_CHECK(*suppression->pattern && !strpbrk(suppression->pattern, "\r\n"));
		FUZZ_CHECK(suppression->line > last_line && suppression->line <= size);
		last_line = suppression->line;
	}

	/* The patterns serve as texts too: those are the ones that nearly match. */
	const size_t count = HS_MIN(list.count, (size_t)MOST_CHECKED_PATTERNS);
	for (size_t pair = 0; pair < count * count; pair++) {
		const char *pattern = list.items[pair / count].pattern;
		const char *text = list.items[pair % count].pattern;
		bool matches = hs_suppression_matches(pattern, text);
		if (strlen(text) <= MOST_CHECKED_BYTES)
			FUZZ_CHECK(matches == matches_naively(pattern, text));
	}
	hs_suppressions_free(&list);
	return 0;
}

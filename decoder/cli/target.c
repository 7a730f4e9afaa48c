#include "decoder/cli/target.h"

#include <string.h>

#include "decoder/base/memory.h"
#include "decoder/trace/locate.h"

enum {
	MOST_PID_DIGITS = 9
};

char *hs_target_path(const char *word, struct hs_error *err)
{
	size_t digits = strspn(word, "0123456789");
	if (!digits || word[digits] || digits > MOST_PID_DIGITS)
		return hs_strdup(word);
	return hs_trace_locate((uint32_t)strtoul(word, NULL, 10), err);
}

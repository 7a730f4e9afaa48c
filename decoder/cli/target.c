#include "decoder/cli/target.h"

#include <string.h>

#include "decoder/base/memory.h"
#include "decoder/trace/locate.h"

enum {
	MOST_PID_DIGITS = 9
};

static bool is_pid(const char *word)
{
	size_t digits = strspn(word, "0123456789");
	return digits && !word[digits] && digits <= MOST_PID_DIGITS;
}

uint32_t hs_target_pid(const char *word)
{
	return is_pid(word) ? (uint32_t)strtoul(word, NULL, 10) : 0;
}

char *hs_target_path(const char *word, struct hs_error *err)
{
	return is_pid(word) ? hs_trace_locate(hs_target_pid(word), err) : hs_strdup(word);
}

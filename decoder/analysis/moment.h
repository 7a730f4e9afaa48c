/* decoder/analysis/moment.h: a point in a trace, as the user names it. */
#pragma once

#include "common/base.h"

enum hs_moment_kind {
	HS_MOMENT_NONE, /* None was named. */
	HS_MOMENT_START,
	HS_MOMENT_PEAK, /* Just after the event that first took the whole heap to its peak. */
	HS_MOMENT_END,
	HS_MOMENT_TIME, /* After every event up to that time. */
	HS_MOMENT_MARK, /* At the first mark of that name. */
};

struct hs_moment {
	enum hs_moment_kind kind;
	uint64_t time_us;
	const char *mark;
	const char *text; /* As it was typed. */
};

/* The moment points into `text`. */
bool hs_moment_parse(const char *text, struct hs_moment *moment);

/* "2.5s", "300 ms", "10min", "1h", "2d". A bare number is seconds. */
bool hs_parse_duration(const char *text, uint64_t *time_us);

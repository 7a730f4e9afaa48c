/* decoder/query/moment.h: a point in a trace, as the user names it. */
#pragma once

#include "decoder/replay/replay.h"

enum hs_moment_kind {
	HS_MOMENT_NONE, /* None was named. */
	HS_MOMENT_START,
	HS_MOMENT_PEAK, /* Just after the event that first took the whole heap to its peak. */
	HS_MOMENT_END,
	HS_MOMENT_TIME, /* After every event up to that time. */
	HS_MOMENT_MARK, /* At the first mark of that name; else, for NAME#N, at the N-th. */
	HS_MOMENT_EVENT,
};

struct hs_moment {
	enum hs_moment_kind kind;
	uint64_t time_us;
	uint64_t event;
	const char *mark;
	const char *text; /* As it was typed. */
};

/* The moment points into `text`. */
bool hs_moment_parse(const char *text, struct hs_moment *moment);

/* "2.5s", "300 ms", "10min", "1h", "2d". A bare number is seconds. */
bool hs_parse_duration(const char *text, uint64_t *time_us);

/* Before the first event, and after the last, whatever their times. */
#define HS_INSTANT_START ((struct hs_instant){ 0, 0 })
#define HS_INSTANT_END ((struct hs_instant){ UINT64_MAX, UINT64_MAX })

struct hs_sought_moment {
	struct hs_moment moment;
	struct hs_instant instant; /* Left as it is for HS_MOMENT_NONE. */
	uint64_t namesakes;        /* Private, as is the next. */
	struct hs_instant numbered;
};

/*
 * Plays the whole trace, and sets each one's instant. Fails if a mark is not in the trace.
 * The replay is left at its end, with listeners that must be dropped by a rewind.
 */
bool hs_moments_find(struct hs_replay *replay, struct hs_sought_moment *moments, size_t count,
                     struct hs_error *err);

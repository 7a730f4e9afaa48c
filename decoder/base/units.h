/* decoder/base/units.h: quantities as people read them. */
#pragma once

#include "common/base.h"

struct hs_short_text {
	char text[64];
};

struct hs_short_text hs_size_text(uint64_t bytes);
struct hs_short_text hs_size_change_text(int64_t bytes);
struct hs_short_text hs_count_text(uint64_t count);
struct hs_short_text hs_counted_text(uint64_t count, const char *noun);
struct hs_short_text hs_duration_text(uint64_t time_us);
struct hs_short_text hs_percent_text(uint64_t part, uint64_t whole);
/* "+/-3.1%": the margin of an estimate. */
struct hs_short_text hs_margin_text(uint64_t estimate, uint64_t margin);
/* "+1.50 MiB/s". A slow rate is given by the minute, the hour or the day. */
struct hs_short_text hs_rate_text(double bytes_per_second);
struct hs_short_text hs_signal_text(unsigned number);

/* These strings last to the end of the statement, so they are for use as arguments. */
#define HS_SIZE(bytes) (hs_size_text(bytes).text)                   /* 512 B, 1.50 MiB */
#define HS_SIZE_CHANGE(bytes) (hs_size_change_text(bytes).text)     /* +1.50 MiB */
#define HS_COUNT(count) (hs_count_text(count).text)                 /* 183,204 */
#define HS_COUNTED(count, noun) (hs_counted_text(count, noun).text) /* 1 block, 2 blocks */
#define HS_DURATION(time_us) (hs_duration_text(time_us).text)       /* 12 ms, 2.50 s, 3 h 05 min */
#define HS_PERCENT(part, whole) (hs_percent_text(part, whole).text) /* 42%, 0.3% */
#define HS_SIGNAL(number) (hs_signal_text(number).text)             /* SIGKILL */

/* The most columns that HS_SIZE takes. */
enum {
	HS_SIZE_COLUMNS = 8
};

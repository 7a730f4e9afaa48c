/* decoder/analysis/watch.h: a heap as it stands now, and how it has changed since the last look. */
#pragma once

#include "decoder/analysis/growth.h"
#include "decoder/analysis/timeline.h"

/* Set `timeline`, and have it and `growth` listen before the first event. */
struct hs_watch {
	struct hs_timeline *timeline;
	struct hs_growth growth;

	/* As of the latest look. The rates are over the time since the one before, or the start. */
	uint64_t now_us;
	uint64_t interval_us;
	struct hs_levels levels;
	struct hs_weight allocated;
	double allocations_per_second;
	double allocated_bytes_per_second;
	double heap_bytes_per_second;
	hs_growing_sites sites;
};

/* `now` is no earlier than the replay's time, which stands still while the process is idle. */
void hs_watch_look(struct hs_watch *watch, const struct hs_replay *replay, struct hs_filter *filter,
                   struct hs_instant now);

void hs_watch_free(struct hs_watch *watch);

#define hs_auto_watch __attribute__((cleanup(hs_watch_free)))

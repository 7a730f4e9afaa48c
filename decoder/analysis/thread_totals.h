/* decoder/analysis/thread_totals.h: what each thread allocated and freed. */
#pragma once

#include "decoder/replay/replay.h"

/* A block belongs to the thread that allocated it. */
struct hs_thread_total {
	uint32_t thread;
	uint64_t allocations;
	uint64_t allocated_bytes;
	uint64_t live_bytes;
	uint64_t live_blocks;
	uint64_t own_peak_bytes;
	uint64_t frees;         /* That it made, of anyone's blocks. */
	uint64_t foreign_frees; /* Those of them that were of other threads' blocks. */
};

/* All zeroes is empty. */
typedef HS_VECTOR(struct hs_thread_total) hs_thread_totals;

struct hs_listener hs_thread_totals_listener(hs_thread_totals *totals);

/* Ends the listening. Drops the idle threads, and puts that which allocated most bytes first. */
void hs_thread_totals_finish(hs_thread_totals *totals);

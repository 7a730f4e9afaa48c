/* preload/process/memory.h: what the kernel says of the process's memory, now and then. */
#pragma once

#include "preload/record/lane.h"

/* Whether a sample is due, which it then is for this caller alone. */
bool hs_memory_claim_sample(uint64_t now_us);

/* Call these in a critical section. */

/* Takes the first sample of a new trace. */
void hs_memory_start(struct hs_lane_writer *lane);

enum hs_sample_cause {
	HS_SAMPLE_DUE,
	HS_SAMPLE_MARK,
	HS_SAMPLE_END,
};

void hs_memory_sample(struct hs_lane_writer *lane, enum hs_sample_cause cause);

/*
 * preload/process/control.h: marks, pauses and the like, asked for by the program or from outside.
 */
#pragma once

#include "common/control.h"
#include "preload/record/lane.h"

enum {
	HS_MARK_MAX_BYTES = 1024
};

/* Whether `heapscribe ctl` has left a request, and the next is not for a snapshot. */
bool hs_control_has_requests(void);

/* A snapshot is taken between events and with no lock held, so its request is served apart. */
bool hs_control_awaits_snapshot(void);
bool hs_control_claim_snapshot(struct hs_control_request *request);
void hs_control_finish_snapshot(void);

/* Call these in a critical section. */

void hs_control_serve_requests(struct hs_lane_writer *lane);
void hs_control_act(struct hs_lane_writer *lane, enum hs_control_action action, const char *name);
void hs_control_mark(struct hs_lane_writer *lane, const char *name);

/* preload/process/steering.h: marks, pauses and the like, asked for by the program or from outside.
 */
#pragma once

#include "common/control.h"
#include "preload/record/lane.h"

/* Whether `heapscribe ctl` has left a request. */
bool hs_steering_has_requests(void);

/* Call these while aside. */

void hs_steering_serve_requests(struct hs_lane *lane);
void hs_steering_act(struct hs_lane *lane, enum hs_control_action action, const char *name);
